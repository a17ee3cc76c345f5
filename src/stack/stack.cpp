#include "stack/stack.hpp"

#include "base/net/url.hpp"
#include "stack/path_text.hpp"
#include "stack/suggest.hpp"

namespace wheelyard::stack {

std::vector<Cell> Stack::select(const Strings& only) const {
  const auto cells_in = [&](const Selector& selector) {
    return filtered(cells, [&](const Cell& cell) { return selector.matches(cell); });
  };
  for (const std::string& pattern : only) {
    const Selector selector({pattern});
    if (!selector.patterns().empty() && !cells_in(selector).empty()) continue;
    Strings ids = mapped(cells, &Cell::id);
    if (ids.size() > 12 && !nearest(pattern, ids)) {
      ids.resize(12);
      ids.emplace_back("...");
    }
    throw UsageError("--only '" + pattern + "' matches no cell", suggest(pattern, ids, "cells"));
  }
  return cells_in(Selector(only));
}

void Stack::require_package(std::string_view name) const {
  require_known_package(name, packages);
}

Placeholders Stack::placeholders(const Cell& cell, std::string_view package) const {
  Placeholders values = {{"cell", cell.id},           {"variant", cell.variant}, {"platform", cell.platform},
                         {"arch", cell.arch},         {"python", cell.python},   {"abi", cell.abi},
                         {"channel", choices.channel}};
  if (!package.empty()) values.emplace("package", package);
  return values;
}

std::string Stack::destination_of(const Destination& destination, const Cell& cell) const {
  std::string to = destination.to.text(placeholders(cell));
  if (to != "pypi" && !has_scheme(to)) return path_from(root, to).string();
  // Without a variant axis, "s3://bucket/{variant}" ends in a slash.
  if (to.starts_with("s3://") && to.ends_with('/')) to.pop_back();
  return to;
}

}  // namespace wheelyard::stack
