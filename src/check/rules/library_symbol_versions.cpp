// A library that the wheel or a provider ships must define each symbol version that is needed from it.

#include <fmt/core.h>

#include <algorithm>

#include "audit/policy.hpp"
#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// A tool that removes or renames a needed library may leave its old name in the table of needed versions.
void judge_unlinked_library(const JudgedWheel& wheel, const Graph& graph, const Library& requester,
                            const std::string& name, Reporter& report) {
  const auto has_name = [&](const Library* library) { return library->binary->soname == name; };
  if (wheel.tag_policy->policy.allows_library(name) || std::ranges::any_of(graph.libraries(), has_name)) return;
  const bool may_be_loaded_first = !wheel.installed().named(name).empty() ||
                                   matches_any(wheel.providers.provided, name) || audit::is_driver(name) ||
                                   !wheel.is_loaded_by_entry_point(graph, requester);
  report.add({.is_error = !may_be_loaded_first,
              .kind = Kind::version,
              .file = requester.name,
              .message = fmt::format("needs symbol versions of {}, but does not link to it, so glibc aborts{}", name,
                                     may_be_loaded_first ? " unless that is loaded first" : ""),
              .hint = "link it again without that library, instead of editing its needed names"});
}

// glibc accepts a library that defines no versions only if it needs some, and so has a table of them.
void judge_unversioned_library(const JudgedWheel& wheel, const Library& requester, const Library& library,
                               const binary::SymbolVersion& version, Reporter& report) {
  // A plain folder stands for the user's own copy.
  if (!library.binary->versions.empty() || (library.in_provider() && library.package->is_plain_folder())) return;
  const binary::Binary& binary = *requester.binary;
  const auto is_bound_there = [&](const binary::Symbol& symbol) {
    return binary.version_of(symbol) == &version && wheel.tables.exports_of(*library.binary).contains(symbol.name);
  };
  if (std::ranges::none_of(binary.imports, is_bound_there)) return;
  report.error(
      Kind::version, requester.name,
      fmt::format("needs version {}, but {} has no versions, so glibc aborts", version.name, wheel.label_of(library)),
      rebuild_hint);
}

}  // namespace

void library_symbol_versions(const JudgedWheel& wheel, Reporter& report) {
  const bool is_glibc = is_for_libc(wheel, audit::Libc::glibc);
  for (const Graph& graph : wheel.graphs) {
    for (const Library* requester : graph.libraries()) {
      if (!requester->in_wheel()) continue;
      for (const binary::SymbolVersion& version : requester->binary->versions) {
        if (version.library.empty() || version.weak) continue;
        const Need* need = graph.find(*requester, version.library);
        if (need == nullptr && is_glibc) judge_unlinked_library(wheel, graph, *requester, version.library, report);
        if (need == nullptr || need->library == nullptr) continue;
        if (is_glibc) judge_unversioned_library(wheel, *requester, *need->library, version, report);
        const auto is_defined = [](const binary::SymbolVersion& other) { return other.library.empty(); };
        const Strings defined = filtered(need->library->binary->versions, is_defined, &binary::SymbolVersion::name);
        if (defined.empty() || contains(defined, version.name)) continue;
        report.error(Kind::version, requester->name,
                     fmt::format("needs version {}, but {} ends at {}", version.name, wheel.label_of(*need->library),
                                 defined.back()),
                     rebuild_hint);
      }
    }
  }
}

}  // namespace wheelyard::check::rules
