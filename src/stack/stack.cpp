#include "stack/stack.hpp"

#include <algorithm>

#include "base/net/url.hpp"
#include "stack/path_text.hpp"
#include "stack/suggest.hpp"

namespace wheelyard::stack {

std::vector<Cell> Stack::select(const Strings& only) const {
  for (const std::string& pattern : only) {
    const Selector selector({pattern});
    if (!selector.patterns().empty() &&
        std::ranges::any_of(cells, [&](const Cell& cell) { return selector.matches(cell); }))
      continue;
    Strings ids;
    for (const Cell& cell : cells) ids.push_back(cell.id);
    if (ids.size() > 12 && !nearest(pattern, ids)) {
      ids.resize(12);
      ids.emplace_back("...");
    }
    throw UsageError("--only '" + pattern + "' matches no cell", suggest(pattern, ids, "cells"));
  }
  const Selector selector(only);
  std::vector<Cell> selected;
  std::ranges::copy_if(cells, std::back_inserter(selected), [&](const Cell& cell) { return selector.matches(cell); });
  return selected;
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
