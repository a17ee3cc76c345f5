#pragma once

// Finds out which variables a vendor's activation script sets: a wrapper sources it, and then prints all variables.

#include <string>

#include "base/process/process.hpp"
#include "script/script.hpp"

namespace wheelyard::script {

// The wrapper, for the shell that the suffix of `path` implies. `arguments` must need no quoting. Do not make it
// strict: vendors' scripts are not written for that.
Script activation_wrapper(const std::string& path, const Strings& arguments);

// Parses the wrapper's output, leaving out the variables of the shell and of the wrapper itself.
Variables parse_activated_variables(const std::string& output);

}  // namespace wheelyard::script
