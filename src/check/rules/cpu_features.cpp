// Code that was compiled for the build machine's processor stops with an illegal instruction on an older one. Code that
// asks the processor first, or that other code chooses, does not.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

bool may_ask_the_cpu(const BuiltBinary& built) {
  static const Strings queries = {"getauxval",   "sysctl",       "cpuid",           "cpuinfo",
                                  "cpu_model",   "cpu_features", "cpufeature",      "cpu_capab",
                                  "cpu_support", "cpu_flags",    "hardwaresupport", "avx"};
  if (built.making.code.asks_cpu || built.making.has_ifunc_relocations) return true;
  return std::ranges::any_of(built.slice.imports,
                             [](const binary::Symbol& symbol) { return mentions_any(to_lower(symbol.name), queries); });
}

// As in libmkl_avx2.so, libggml-cpu-haswell.so or glibc-hwcaps/x86-64-v3/.
bool is_named_after_a_cpu(const std::string& path) {
  static const Strings words = {"avx",         "fma",        "amx",       "simd",      "sandybridge",
                                "ivybridge",   "haswell",    "broadwell", "skylake",   "cannonlake",
                                "cascadelake", "cooperlake", "icelake",   "alderlake", "sapphirerapids",
                                "piledriver",  "znver",      "zen4",      "64-v3",     "64_v3",
                                "64-v4",       "64_v4",      "sve",       "armv8",     "armv9",
                                "neoverse",    "dotprod"};
  return mentions_any(to_lower(path), words);
}

}  // namespace

void cpu_features(const JudgedWheel& wheel, Reporter& report) {
  const std::vector<BuiltBinary> all = built_binaries(wheel);
  if (std::ranges::all_of(all, [](const BuiltBinary& built) { return built.making.code.extension.empty(); })) return;
  std::set<const Library*> dispatchers;
  for (const BuiltBinary& built : all) {
    if (may_ask_the_cpu(built)) dispatchers.insert(&built.library);
  }
  for (const BuiltBinary& built : all) {
    const binary::CodeSurvey& code = built.making.code;
    if (code.extension.empty() || !(code.is_complete || code.throughout) || is_named_after_a_cpu(built.library.name))
      continue;
    if (built.slice.platform.isa_level > 1 && wheel.tag_policy->from_tag) continue;  // that is instruction-set
    // A large binary that has the extension wherever it was sampled would not get as far as asking.
    if (code.is_complete ? dispatchers.contains(&built.library) : code.asks_cpu) continue;
    const auto is_guarded_call = [&](const audit::TracedNeed& traced) {
      return traced.need.library == &built.library && dispatchers.contains(traced.need.requester);
    };
    if (!code.throughout && std::ranges::any_of(wheel.needs, is_guarded_call)) continue;
    report.warning(
        Kind::tag, built.library.name,
        fmt::format("uses {} instructions, and does not seem to ask whether the processor has them", code.extension),
        "build it without -march=native or a like flag, and choose faster code at run time");
  }
}

}  // namespace wheelyard::check::rules
