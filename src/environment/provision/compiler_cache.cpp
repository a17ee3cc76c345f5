#include "environment/provision/compiler_cache.hpp"

#include <fmt/core.h>

#include <fstream>

#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "environment/provision/environment.hpp"

namespace wheelyard::environment {

fs::path CompilerCache::folder(const Spec& spec) {
  const auto named = get_env(spec.compiler_cache == "ccache" ? "CCACHE_DIR" : "SCCACHE_DIR");
  return fs::absolute(named ? fs::path(*named) : spec.fetch.cache / spec.compiler_cache);
}

CompilerCache::CompilerCache(Environment& environment, Variables& variables) : environment_(environment) {
  const Spec& spec = environment.spec();
  const auto program = environment.find_program(spec.compiler_cache);
  if (!program) {
    throw Error(fmt::format("build.compiler-cache asks for {}, which is not on the step's PATH", spec.compiler_cache),
                "install it, in `setup` or in the image, or set build.compiler-cache = \"none\"");
  }
  program_ = *program;
  // A toolchain's compilers use it with every build system.
  if (spec.tools.compilers) variables[compiler_cache_variable] = program_;
  for (const std::string& language : split(spec.tools.compilers ? "CUDA HIP" : "C CXX CUDA HIP", ' ')) {
    variables.emplace(fmt::format("CMAKE_{}_COMPILER_LAUNCHER", language), program_);
  }
  if (spec.fresh) variables[spec.compiler_cache == "ccache" ? "CCACHE_RECACHE" : "SCCACHE_RECACHE"] = "1";
  if (spec.compiler_cache == "sccache") {
    variables.emplace("SCCACHE_DIR", folder(spec).string());
    environment.run({program_, "--start-server"}, {.starts_daemon = true});  // fails if one is running already
    sccache_start_ = sccache_totals().value_or(CompilerCacheStats());
    return;
  }
  // ccache expands variables in its settings, and some versions misread "$$". So a path with a dollar sign is passed
  // through a second variable.
  const auto set_path = [&](const std::string& name, const fs::path& place) {
    const std::string path = place.string();
    const bool has_dollar = path.find('$') != std::string::npos;
    if (has_dollar) variables["WHEELYARD_" + name] = path;
    variables[name] = has_dollar ? "${WHEELYARD_" + name + "}" : path;
  };
  if (!spec.declared.contains("CCACHE_DIR")) set_path("CCACHE_DIR", folder(spec));
  // With a base folder, paths are hashed as relative, so another checkout gets hits too. The sloppiness is needed
  // because sources and headers are always freshly written here, and ccache skips files that are too new.
  if (!variables.contains("CCACHE_BASEDIR")) set_path("CCACHE_BASEDIR", spec.work);
  variables.emplace("CCACHE_NOHASHDIR", "1");
  variables.emplace("CCACHE_SLOPPINESS", "include_file_ctime,include_file_mtime");
  variables.emplace("CCACHE_COMPILERCHECK", "content");
  // The statistics come from a log, because other steps share the cache's counters. Before ccache 4.3 there is only the
  // debug log.
  ccache_log_ = spec.scratch / "ccache.log";
  remove_tree(ccache_log_);
  const std::string version = environment.run({program_, "--version"}, {.capture = true}).out;
  const bool is_old = glob_match("ccache version 3.*", version) || glob_match("ccache version 4.[0-2][!0-9]*", version);
  set_path(is_old ? "CCACHE_LOGFILE" : "CCACHE_STATSLOG", ccache_log_);
}

std::optional<CompilerCacheStats> CompilerCache::sccache_totals() const {
  const ProcessResult result = environment_.run({program_, "--show-stats", "--stats-format=json"}, {.capture = true});
  if (!result.ok()) return std::nullopt;
  return decode_json(result.out, "sccache's statistics", [](const Json& answer) {
    const auto total = [&](const char* kind) {
      uint64_t sum = 0;
      for (const Json& count : answer.at("stats").at(kind).at("counts")) sum += count.get<uint64_t>();
      return sum;
    };
    return CompilerCacheStats{total("cache_hits"), total("cache_misses")};
  });
}

std::optional<CompilerCacheStats> CompilerCache::stats() const {
  if (ccache_log_.empty()) {
    const auto now = sccache_totals();
    // The counters are lower if the server has restarted, which it does after a long idle time.
    if (!now || now->hits < sccache_start_.hits || now->misses < sccache_start_.misses) return now;
    return CompilerCacheStats{now->hits - sccache_start_.hits, now->misses - sccache_start_.misses};
  }
  CompilerCacheStats stats;
  std::ifstream log(ccache_log_);  // the debug log can be too large to hold
  for (std::string line; std::getline(log, line);) {
    const std::string_view text = std::string_view(line).substr(line.starts_with('[') ? line.find(']') + 1 : 0);
    if (text == "direct_cache_hit" || text == "preprocessed_cache_hit" || text.starts_with(" Result: cache hit")) {
      ++stats.hits;
    }
    if (text == "cache_miss" || text == " Result: cache miss") ++stats.misses;
  }
  return stats;
}

}  // namespace wheelyard::environment
