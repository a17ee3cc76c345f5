#pragma once

// Making a virtual environment, where things are in one, and the settings with which pip and uv install into it.

#include "base/text/text.hpp"
#include "environment/provision/python.hpp"
#include "packaging/index_settings.hpp"

namespace wheelyard::environment {

// The folder of the cache that holds the shared copy of pip, and the caches of pip and uv in containers.
fs::path installer_cache(const fs::path& cache);

// Where a virtual environment has its programs.
fs::path programs_of_venv(const fs::path& folder);
fs::path python_of_venv(const fs::path& folder);

// The command that makes a virtual environment in `folder`. It gets `pip` if the Python has pip or ensurepip.
Strings venv_command(const Python& python, const fs::path& folder, const fs::path& cache);

// Makes pip and uv use these indexes, choose the same versions, and install only into the environment that they are
// given.
void set_installer_variables(Variables& variables, const packaging::IndexSettings& indexes);

}  // namespace wheelyard::environment
