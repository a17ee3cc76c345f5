// The dependencies between the packages of one cell: checking them, ordering by them and following them.

#include <algorithm>
#include <set>

#include "stack/layers.hpp"
#include "stack/package_in_cell.hpp"

namespace wheelyard::stack {
namespace {

using Edges = std::vector<std::vector<size_t>>;

struct Ordering {
  std::vector<size_t> order;  // each node comes after those that it points to, and otherwise by index
  std::vector<size_t> cycle;  // empty if there is none; its first node is repeated at the end
};

Ordering topological_order(const Edges& edges) {
  enum class Mark { unseen, open, done };
  std::vector<Mark> marks(edges.size(), Mark::unseen);
  std::vector<size_t> path;
  Ordering result;
  const auto visit = [&](const auto& self, size_t node) -> void {
    if (marks[node] == Mark::done || !result.cycle.empty()) return;
    path.push_back(node);
    if (marks[node] == Mark::open) return result.cycle.assign(std::ranges::find(path, node), path.end());
    marks[node] = Mark::open;
    for (const size_t next : edges[node]) self(self, next);
    marks[node] = Mark::done;
    path.pop_back();
    result.order.push_back(node);
  };
  for (size_t node = 0; node < edges.size(); ++node) visit(visit, node);
  return result;
}

size_t index_in(const ResolvedCell& cell, std::string_view name) {
  return &cell.at(name) - cell.packages.data();
}

Edges pin_edges(const ResolvedCell& cell) {
  Edges edges(cell.packages.size());
  for (size_t i = 0; i < edges.size(); ++i) {
    const std::string& holder = cell.packages[i].source.pin.package;
    if (!holder.empty()) edges[i].push_back(index_in(cell, holder));
  }
  return edges;
}

// `start` and everything that it needs to run, directly or not. With `through_builds`, build needs are followed too.
Strings closure_of(const ResolvedCell& cell, const Strings& start, bool through_builds) {
  std::set<std::string_view> pending;
  const auto reach = [&](const Strings& names) { pending.insert(names.begin(), names.end()); };
  reach(start);
  Strings names;
  // A package comes after its needs, so one pass from the end finds them all.
  for (size_t i = cell.packages.size(); i-- > 0;) {
    const Settings& package = cell.packages[i];
    if (pending.erase(package.name) == 0) continue;
    reach(package.run_needs);
    if (through_builds) reach(package.build_needs);
    names.push_back(package.name);
  }
  std::ranges::reverse(names);
  return names;
}

// Every template of the package, in any stage.
Templates all_templates(const Settings& package) {
  Templates all;
  if (package.is_built()) {
    all = build_templates(package);
    append(all, package.check.against);
    append(all, package.check.scripts());
    append(all, {package.conda.command, package.conda.output});
  }
  for (const Test& test : package.tests) append(all, test_templates(test));
  return all;
}

void require_present(const ResolvedCell& cell, const Settings& package, const std::string& other, const Strings& keys,
                     const FindOrigin& find_origin) {
  if (cell.find(other) != nullptr) return;
  throw find_origin(package.name, keys)
      .error("package '" + package.name + "' needs '" + other + "', which " + cell.cell.id + " leaves out",
             "leave '" + package.name + "' out there too, or change what it needs in an [[override]]");
}

void require_no_cycle(const ResolvedCell& cell, const Ordering& ordering, const Strings& keys,
                      const FindOrigin& find_origin) {
  if (ordering.cycle.empty()) return;
  const Strings names = mapped(ordering.cycle, [&](size_t node) { return cell.packages[node].name; });
  throw find_origin(names.front(), keys)
      .error("a cycle in `" + keys.front() + "`: " + join(names, " -> "), "remove one of these links");
}

}  // namespace

void order_packages(ResolvedCell& cell, const FindOrigin& find_origin) {
  static const Strings need_keys = {"needs", "build-needs", "run-needs"};
  static const Strings pin_keys = {"pin"};
  Edges edges(cell.packages.size());
  for (size_t i = 0; i < edges.size(); ++i) {
    Settings& package = cell.packages[i];
    // A `wheel` source is not built.
    if (package.source.kind == Source::Kind::wheel) package.build_needs.clear();
    for (const Strings* needs : {&package.build_needs, &package.run_needs}) {
      for (const std::string& need : *needs) {
        require_present(cell, package, need, need_keys, find_origin);
        edges[i].push_back(index_in(cell, need));
        if (!cell.packages[edges[i].back()].source_only) continue;
        throw find_origin(package.name, need_keys)
            .error("package '" + package.name + "' needs '" + need + "', which is source-only and has no wheel",
                   "read its files through {source:" + need + "}, or use place-in");
      }
    }
    for (const std::string& other : cell.source_needs(package.name)) {
      require_present(cell, package, other, other == package.source.pin.package ? pin_keys : Strings(), find_origin);
    }
  }
  require_no_cycle(cell, topological_order(pin_edges(cell)), pin_keys, find_origin);
  const Ordering ordering = topological_order(edges);
  require_no_cycle(cell, ordering, need_keys, find_origin);
  if (std::ranges::is_sorted(ordering.order)) return;
  std::vector<Settings> sorted;
  sorted.reserve(edges.size());
  for (const size_t node : ordering.order) sorted.push_back(std::move(cell.packages[node]));
  cell.packages = std::move(sorted);
}

const Settings* ResolvedCell::find(std::string_view name) const {
  return find_by(packages, &Settings::name, name);
}

const Settings& ResolvedCell::at(std::string_view name) const {
  if (const Settings* package = find(name)) return *package;
  throw UsageError("the cell " + cell.id + " leaves out the package '" + std::string(name) + "'",
                   "see its `python` and `enabled` keys");
}

Strings ResolvedCell::build_closure(std::string_view name) const {
  return closure_of(*this, at(name).build_needs, false);
}

Strings ResolvedCell::run_closure(std::string_view name) const {
  return closure_of(*this, at(name).run_needs, false);
}

Strings ResolvedCell::all_needs(std::string_view name) const {
  Strings names = closure_of(*this, {at(name).name}, true);
  names.pop_back();
  return names;
}

Strings ResolvedCell::placed_in(std::string_view name) const {
  return filtered(packages, [&](const Settings& package) { return package.place_in.package == name; }, &Settings::name);
}

Strings ResolvedCell::source_needs(std::string_view name) const {
  const Settings& package = at(name);
  Strings names;
  if (!package.source.pin.package.empty()) names.push_back(package.source.pin.package);
  if (package.is_built()) {
    const PackagePath& version_file = package.versioning.version_file;
    if (!version_file.package.empty()) add_unique(names, version_file.package);
    for (const std::string& placed : placed_in(name)) add_unique(names, placed);
  }
  for (const std::string& placeholder : placeholder_names(all_templates(package))) {
    // These are {source:NAME} and {version:NAME}.
    if (contains(placeholder, ':')) add_unique(names, placeholder.substr(placeholder.find(':') + 1));
  }
  std::erase(names, name);
  return names;
}

Strings ResolvedCell::fetch_order() const {
  return mapped(topological_order(pin_edges(*this)).order, [&](size_t node) { return packages[node].name; });
}

}  // namespace wheelyard::stack
