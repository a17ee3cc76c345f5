#pragma once

// Making a virtual environment, and where things are in one.

#include "base/io/file.hpp"
#include "base/text/text.hpp"
#include "environment/provision/python.hpp"

namespace wheelyard::environment {

// The folder of the cache that holds the shared copy of pip, and the caches of pip and uv in containers.
fs::path installer_cache(const fs::path& cache);

// Where a virtual environment has its programs.
fs::path programs_of_venv(const fs::path& folder);
fs::path python_of_venv(const fs::path& folder);

// The command that makes a virtual environment in `folder`. It gets `pip` if the Python has pip or ensurepip.
Strings venv_command(const Python& python, const fs::path& folder, const fs::path& cache);

}  // namespace wheelyard::environment
