#pragma once

#include <string>
#include <vector>

namespace yard {

using Vector = std::vector<double>;
using Kernel = Vector (*)(const Vector& values, double factor);

// Back ends register when they are loaded. That only works if the process has one copy of this library.
void register_device(const std::string& name, Kernel scale);

// Throws std::invalid_argument for a device that no back end has registered.
Vector scale(const std::string& device, const Vector& values, double factor);

}  // namespace yard
