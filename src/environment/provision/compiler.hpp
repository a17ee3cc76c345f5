#pragma once

#include <cstdint>
#include <string>

#include "base/process/process.hpp"

namespace wheelyard::environment {

// The versions of the host's C and C++ compilers, and of nvcc if it is there, in one line: for cache keys. `declared`
// are the step's variables, of which CC, CXX, CUDACXX and PATH count. The answer is remembered.
std::string host_compiler_identity(const Variables& declared = {}, const std::string& visual_studio = {});

struct CompilerCacheStats {
  uint64_t hits = 0;
  uint64_t misses = 0;
};

}  // namespace wheelyard::environment
