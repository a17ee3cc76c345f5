#pragma once

#include <optional>

#include "environment/provision/environment.hpp"

namespace wheelyard::environment {

// ccache or sccache for one step. CMake gets it as a launcher: CC="ccache gcc" would break its assembly rules.
class CompilerCache {
 public:
  // The cache's folder: the one that the user's variable names, else one in wheelyard's cache.
  static fs::path folder(const Spec& spec);

  // Adds to `variables`, which are the environment's.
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
