// Every imported symbol that is not weak must be defined where the loader will look for it.

#include <algorithm>
#include <utility>

#include "check/rules/rules.hpp"
#include "check/symbols/binder.hpp"

namespace wheelyard::check::rules {
namespace {

// Whether a library that has the symbol, but is not linked, may be loaded globally before the requester.
bool may_be_supplied_by(const Library& source, const JudgedWheel& wheel, const Import& import) {
  // A plug-in gets symbols from the binary that opens it, and RTLD_GLOBAL offers them to every later module.
  if (source.in_wheel())
    return !wheel.is_loaded_by_entry_point(import.graph, import.requester) || wheel.python_code_mentions("RTLD_GLOBAL");
  // A binary that links to none of a provider's libraries must have been meant to get the symbol that way.
  return !source.package->is_plain_folder() &&
         std::ranges::none_of(import.graph.libraries(),
                              [&](const Library* loaded) { return loaded->package == source.package; });
}

void check_import(const JudgedWheel& wheel, const Import& import, SymbolBinder& binder, Reporter& report) {
  Binding binding = binder.bind(import);
  if (!binding.absent_libraries.empty())
    report.unverified(import.requester.name, import.symbol.name, binding.absent_libraries);
  if (!binding.undefined) return;
  UndefinedSymbol& undefined = *binding.undefined;
  const bool may_work =
      undefined.unlinked_source != nullptr && may_be_supplied_by(*undefined.unlinked_source, wheel, import);
  report.add({.is_error = !may_work,
              .kind = Kind::symbol,
              .file = import.requester.name,
              .message = "needs " + undefined.diagnosis.readable + undefined.wanted_as,
              .hint = may_work ? "link to the library that has the symbol" : rebuild_hint,
              .diagnosis = std::move(undefined.diagnosis)});
}

}  // namespace

void undefined_symbol(const JudgedWheel& wheel, Reporter& report) {
  const auto binder = wheel.format == binary::Format::elf ? flat_binder(wheel) : two_level_binder(wheel);
  for (const Graph& graph : wheel.graphs) {
    for (const Library* requester : graph.libraries()) {
      if (!requester->in_wheel()) continue;
      for (const binary::Binary* slice : wheel.slices_of(*requester)) {
        for (const binary::Symbol& symbol : slice->imports) {
          if (!symbol.weak) check_import(wheel, {graph, *requester, *slice, symbol}, *binder, report);
        }
      }
    }
  }
}

}  // namespace wheelyard::check::rules
