// A library that the wheel or a provider ships must define each symbol version that is needed from it.

#include <fmt/core.h>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void library_symbol_versions(const JudgedWheel& wheel, Reporter& report) {
  for (const Graph& graph : wheel.graphs) {
    for (const Library* requester : graph.libraries()) {
      if (!requester->in_wheel()) continue;
      for (const binary::SymbolVersion& version : requester->binary->versions) {
        const Need* need = version.library.empty() || version.weak ? nullptr : graph.find(*requester, version.library);
        if (need == nullptr || need->library == nullptr) continue;
        // The loader accepts a library that has no versions at all.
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
