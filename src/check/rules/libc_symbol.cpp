// An import without a version escapes the tag's policy, but the C library that the tag promises must still have it.

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "audit/linux/libc_symbols.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void libc_symbol(const JudgedWheel& wheel, Reporter& report) {
  if (!wheel.tag_policy) return;
  const audit::TagPolicy& tag = *wheel.tag_policy;
  const auto defines = [&](const Library& library, const std::string& name) {
    return wheel.tables.exports_of(*library.binary).contains(name);
  };
  for (const Graph& graph : wheel.graphs) {
    for (const Library* library : graph.libraries()) {
      if (!library->in_wheel()) continue;
      for (const audit::LateSymbol& symbol : audit::late_symbols(graph, *library, tag.libc, defines)) {
        if (symbol.level <= tag.policy.level) continue;
        // A plug-in gets symbols from the binary that opens it, and RTLD_GLOBAL offers them to every later module.
        const bool may_work =
            std::ranges::any_of(wheel.binaries,
                                [&](const Library* other) {
                                  return defines(*other, symbol.name) ||
                                         contains(other->binary->needed, symbol.old_home);
                                }) &&
            (!wheel.is_loaded_by_entry_point(graph, *library) || wheel.python_code_mentions("RTLD_GLOBAL"));
        report.add({.is_error = !may_work,
                    .kind = Kind::symbol,
                    .file = library->name,
                    .message = fmt::format("needs {}, {}", symbol.name, symbol.reason()),
                    .hint = symbol.remedy()});
      }
    }
  }
}

}  // namespace wheelyard::check::rules
