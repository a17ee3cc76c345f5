#pragma once

#include "base/io/file.hpp"
#include "base/text/text.hpp"
#include "environment/provision/python.hpp"

namespace wheelyard::environment {

// The part of the cache that holds pip itself, and what installers in containers keep.
fs::path installer_cache(const fs::path& cache);

// Where a virtual environment has its programs.
fs::path programs_of_venv(const fs::path& folder);
fs::path python_of_venv(const fs::path& folder);

// The command that makes a virtual environment in `folder`, with `pip` in it if the Python has one to give.
Strings venv_command(const Python& python, const fs::path& folder, const fs::path& cache);

}  // namespace wheelyard::environment
