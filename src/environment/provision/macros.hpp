#pragma once

// Defines macros for every C, C++, CUDA and HIP compiler that a build starts, whatever its build system.
//
// CFLAGS and CXXFLAGS would not do: setuptools takes them in place of Python's own flags, and so drops -O3, PyTorch's
// BuildExtension does not give them to nvcc, and a Makefile may set them anew. So each compiler is told directly,
// through a variable that it reads itself.

#include "base/io/file.hpp"
#include "base/process/process.hpp"

namespace wheelyard::environment {

// Each macro also becomes a variable, for scripts. Returns the header through which GCC gets them, under `folder`.
fs::path define_macros(const Variables& macros, const fs::path& folder, Variables& variables);

}  // namespace wheelyard::environment
