// A C++ library's symbols and layouts change between releases, so a wheel that uses them must pin their provider.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text/posix_path.hpp"
#include "check/library_name.hpp"
#include "check/neighbours.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// A standard library keeps its ABI, and so does one that gives its symbols versions. A weak definition is inline code,
// which any library may happen to export.
bool takes_cxx_symbols(const JudgedWheel& wheel, const Library& user, const Library& provider) {
  static const Strings standard = {"libstdc++*", "libc++*", "msvcp*", "vcruntime*", "concrt*"};
  if (matches_any(standard, to_lower(posix::name_of(provider.name)))) return false;
  for (const binary::Binary* slice : wheel.slices_of(user)) {
    const binary::Binary* offered = provider.binary->for_arch(slice->platform.arch);
    for (const binary::Symbol& symbol : slice->imports) {
      if (offered == nullptr || !(symbol.name.starts_with("_Z") || symbol.name.starts_with('?'))) continue;
      const binary::SymbolVersion* version = slice->version_of(symbol);
      if (version != nullptr && !version->name.empty()) continue;
      const SymbolTables::Exports& exports = wheel.tables.exports_of(*offered);
      if (const auto found = exports.find(symbol.name); found != exports.end() && !found->second->weak) return true;
    }
  }
  return false;
}

// A series other than the provider's own that may be installed, as in "2.10". A number in a soname is a promise
// that minor releases keep the ABI; in a DLL's name it may mean anything.
std::optional<std::string> other_series(const std::vector<packaging::Requirement>& limits, const Library& library) {
  const std::vector<uint64_t>& release = library.package->version.release;
  const uint64_t first = release[0];
  const uint64_t second = release.size() > 1 ? release[1] : 0;
  std::vector<std::pair<uint64_t, uint64_t>> candidates;
  if (library.binary->platform.format == binary::Format::pe || !numbered_name(posix::name_of(library.name))) {
    candidates = {{first, second + 1}, {first, second + 2}};
    if (second > 0) candidates.emplace_back(first, second - 1);
  }
  candidates.emplace_back(first + 1, 0);
  const auto* found =
      find_first(candidates, [&](const auto& series) { return admit_series(limits, series.first, series.second); });
  return found == nullptr ? std::nullopt : std::optional(fmt::format("{}.{}", found->first, found->second));
}

bool pins_the_wheel(const Package& provider, const JudgedWheel& wheel) {
  return std::ranges::any_of(packaging::requirements_of(provider.metadata), [&](const packaging::Requirement& one) {
    return one.project() == wheel.package.project && one.specifiers.is_exact();
  });
}

}  // namespace

void loose_pin(const JudgedWheel& wheel, Reporter& report) {
  std::set<std::pair<const Library*, const Library*>> seen;
  std::set<const Package*> settled;
  for (const Graph& graph : wheel.graphs) {
    if (std::ranges::none_of(graph.libraries(), &Library::in_provider)) continue;
    for (const Library* user : filtered(graph.libraries(), &Library::in_wheel)) {
      for (const Library* library : filtered(loaded_with(graph, *user), &Library::in_provider)) {
        const Package& provider = *library->package;
        if (provider.is_plain_folder() || settled.contains(&provider) || !seen.emplace(user, library).second ||
            !takes_cxx_symbols(wheel, *user, *library)) {
          continue;
        }
        settled.insert(&provider);
        const auto limits = limits_on(wheel, provider.project);
        // With no requirement at all, another rule speaks.
        const auto series = limits.empty() ? std::nullopt : other_series(limits, *library);
        if (!series || pins_the_wheel(provider, wheel)) continue;
        report.warning(Kind::requirement, user->name,
                       fmt::format("uses C++ symbols of {}, but the requirement {} also admits {}", provider.label,
                                   describe_limits(limits), *series),
                       "require the release that the wheel was built against, with ==X.Y.Z or ==X.Y.*");
      }
    }
  }
}

}  // namespace wheelyard::check::rules
