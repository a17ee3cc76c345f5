#pragma once

#include <string>
#include <string_view>

namespace wheelyard::init {

// A keyword argument of the script's setup(), if it is a plain string or a name that is assigned one; else empty.
std::string setup_argument(std::string_view script, std::string_view keyword);

}  // namespace wheelyard::init
