#pragma once

// What the engines' code asks a registry directly. "environment/machine/engine.hpp" has pin_from_registry.

#include <optional>
#include <string>

namespace wheelyard::environment {

// NAME@sha256:... of one architecture's own manifest, if `name` is an index of several that has one.
std::optional<std::string> pin_for_architecture(const std::string& name, const std::string& arch);

}  // namespace wheelyard::environment
