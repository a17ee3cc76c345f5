#include "audit/windows/msvc_runtime.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <set>

#include "base/text/posix_path.hpp"

namespace wheelyard::audit {
namespace {

// "msvcp140" for "MSVCP140.dll", and for the "msvcp140-HASH.dll" that a repair makes of it.
std::string runtime_stem(const std::string& needed) {
  const std::string name = to_lower(needed);
  return name.substr(0, name.find_first_of("-."));
}

bool is_msvc_runtime(const std::string& needed) {
  return matches_any({"msvcp140*", "vcruntime140*", "concrt140*", "vcomp140*", "vcamp140*", "vccorlib140*", "mfc140*"},
                     runtime_stem(needed));
}

bool is_debug_runtime(const std::string& needed) {
  return matches_any({"ucrtbased", "msvc[pr]1[0-4]0d", "msvcp140d_*", "msvcp140_[12]d", "vcruntime140*d", "concrt140d",
                      "vcomp1[0-4]0d", "vcamp140d", "vccorlib140d", "mfc140*d"},
                     runtime_stem(needed));
}

// The tens of the second number: 14.2x came with Visual Studio 2019. Within them, a newer linker is not known to need a
// newer runtime, and Microsoft itself ships 14.41 with the runtime 14.40. delvewheel compares the same way.
uint32_t toolset_generation(uint32_t version) {
  return ((version >> 8) & 0xff) / 10;
}

std::string toolset_text(uint32_t version) {
  return fmt::format("{}.{}", version >> 16, (version >> 8) & 0xff);
}

}  // namespace

std::optional<std::string> old_msvc_runtime_fault(const Need& need) {
  constexpr uint32_t since_2015 = 14;
  if (need.library == nullptr || need.library->binary == nullptr || !is_msvc_runtime(need.name)) return std::nullopt;
  const binary::LoadTerms& runtime = need.library->binary->terms;
  const uint32_t has = runtime.file_version != 0 ? runtime.file_version : runtime.linker_version;
  const uint32_t wants = need.requester->binary->terms.linker_version;
  if (has >> 16 != since_2015 || wants >> 16 != since_2015 || toolset_generation(has) >= toolset_generation(wants))
    return std::nullopt;
  return fmt::format("was built with MSVC {}, but {} is the older runtime {}, with which it may crash",
                     toolset_text(wants), need.library->name, toolset_text(has));
}

std::optional<std::string> debug_msvc_runtime_fault(const Need& need) {
  // A debug build of Python supplies it, and one part of the runtime needs the others.
  if (need.state == Need::State::system || !is_debug_runtime(need.name) ||
      is_debug_runtime(posix::name_of(need.requester->name))) {
    return std::nullopt;
  }
  return fmt::format("needs {}, a debug runtime that comes only with Visual Studio and may not be redistributed",
                     need.name);
}

Messages msvc_runtime_warnings(const Graph& graph) {
  Messages warnings;
  std::set<const Library*> named;
  for (const Need& need : graph.needs()) {
    if (need.library == nullptr || need.requester->in_provider()) continue;
    const auto debug = debug_msvc_runtime_fault(need);
    const auto fault = debug ? debug : old_msvc_runtime_fault(need);
    if (!fault || !named.insert(need.library).second) continue;
    warnings.emplace_back(fmt::format("{} {}; {}", need.requester->name, *fault,
                                      debug ? debug_msvc_runtime_hint : old_msvc_runtime_hint));
  }
  return warnings;
}

}  // namespace wheelyard::audit
