#pragma once

// Sets up ccache or sccache for one step, and counts its hits and misses.

#include <cstdint>
#include <optional>
#include <string>

#include "base/process/process.hpp"

namespace wheelyard::environment {

class Environment;
struct Spec;

struct CompilerCacheStats {
  uint64_t hits = 0;
  uint64_t misses = 0;
};

// CMake gets the cache as a compiler launcher, because CC="ccache gcc" would break its rules for assembly files.
class CompilerCache {
 public:
  // The folder that the user's CCACHE_DIR or SCCACHE_DIR names, or else one in wheelyard's cache.
  static fs::path folder(const Spec& spec);

  // Adds the cache's settings to `variables`, which are those of the environment.
  CompilerCache(Environment& environment, Variables& variables);
  std::optional<CompilerCacheStats> stats() const;

 private:
  std::optional<CompilerCacheStats> sccache_totals() const;

  Environment& environment_;
  std::string program_;
  fs::path ccache_log_;
  CompilerCacheStats sccache_start_;
};

}  // namespace wheelyard::environment
