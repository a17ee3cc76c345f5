#pragma once

#include <string_view>

namespace wheelyard {

// The version of wheelyard itself, as in "0.1.0".
std::string_view program_version();

}  // namespace wheelyard
