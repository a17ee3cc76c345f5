#pragma once

// Reads simple arguments of setup() from a setup.py, without running it.

#include <string>
#include <string_view>

namespace wheelyard::init {

// The value of a keyword argument, if it is a plain string or a name that is assigned one. Otherwise empty.
std::string setup_argument(std::string_view script, std::string_view keyword);

}  // namespace wheelyard::init
