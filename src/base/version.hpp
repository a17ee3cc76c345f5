#pragma once

// The version of wheelyard itself.

#include <string_view>

namespace wheelyard {

// As in "0.1.0".
std::string_view program_version();

}  // namespace wheelyard
