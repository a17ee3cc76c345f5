#pragma once

// Sets the variables of an environment: search paths, and the settings of pip and uv.

#include <string>

#include "base/process/process.hpp"
#include "packaging/index_settings.hpp"

namespace wheelyard::environment {

// Puts folders at the front of a list such as PATH.
void prepend_paths(Variables& variables, const std::string& name, const Strings& folders);
// The variable that lists where the loader of a platform, such as win_amd64, looks for libraries.
std::string loader_variable(const std::string& platform);

// Makes pip and uv use these indexes, choose the same versions, and install only into the environment that they are
// given.
void set_installer_variables(Variables& variables, const packaging::IndexSettings& indexes);

}  // namespace wheelyard::environment
