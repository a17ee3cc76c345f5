#pragma once

// Identifies the host's compilers, so that a cache key changes when they do.

#include <string>

#include "base/process/process.hpp"

namespace wheelyard::environment {

// One line with the versions of the C and C++ compilers, and of nvcc and Visual Studio if they are there. Of the step's
// `declared` variables, CC, CXX, CUDACXX and PATH choose the compilers. The result is cached.
std::string host_compiler_identity(const Variables& declared = {}, const std::string& visual_studio = {});

}  // namespace wheelyard::environment
