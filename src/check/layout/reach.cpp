#include "check/layout/reach.hpp"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "check/cxx_names.hpp"
#include "check/layout/type_changes.hpp"
#include "check/layout/type_names.hpp"

namespace wheelyard::check {
namespace {

using ReachedTypes = std::map<std::string, Reach>;

// The probe has only some instances of a template. If all of those changed, so has the binary's.
std::string changed_instance_like(const std::string& name, const TypeTable& before, const TypeTable& after) {
  Strings instances = instances_like(name, before);
  std::erase_if(instances, [&](const std::string& instance) { return !after.find(instance); });
  const auto has_changed = [&](const std::string& one) { return change_of_type(one, before, after).has_value(); };
  return !instances.empty() && std::ranges::all_of(instances, has_changed) ? instances.front() : "";
}

ReachedTypes types_in_symbols(const SymbolNames& used, const TypeTable& before, const TypeTable& after) {
  ReachedTypes reached;
  const auto add = [&](const std::string& type, const std::string& symbol, size_t count) {
    reached.try_emplace(type, Reach{.symbol = symbol, .path = {type}}).first->second.symbols += count;
  };
  for (const auto& [name, use] : used.names) {
    if (before.find(name) || after.find(name)) add(name, use.symbol, use.count);
  }
  for (const auto& [symbol, name] : used.imports) {
    for (const TypeTable* table : {&before, &after}) {
      for (const std::string& type : value_or(table->declarations, name).types) add(type, symbol, table == &before);
    }
  }
  return reached;
}

}  // namespace

SymbolNames names_used_by(const binary::Binary& binary, const LayoutProbe& probe) {
  SymbolNames used;
  const auto add = [&](const binary::Symbol& symbol, bool is_import) {
    for (const NameInSymbol& found : names_in_symbol(symbol.name)) {
      SymbolNames::Name& name = used.names[found.name];
      if (name.count++ == 0) name.symbol = symbol.name;
      name.is_imported_type |= is_import && found.is_surely_type;
    }
  };
  bool imports_cxx = false;
  for (const binary::Binary& slice : binary.per_arch()) {
    for (const binary::Symbol& symbol : slice.imports) {
      add(symbol, true);
      used.imports.emplace(symbol.name, qualified_name(readable_name(symbol.name)));
      imports_cxx = imports_cxx || contains(probe.namespaces, owning_namespace(symbol.name));
    }
    for (const binary::Symbol& symbol : slice.exports) add(symbol, false);
  }
  if (probe.namespaces.empty() || imports_cxx) return used;
  // Only C functions cross to the provider, so what inline code does with a stable type stays in the binary.
  std::erase_if(used.names, [&](const auto& entry) { return matches_any(probe.stable, entry.first); });
  used.may_reach_provider = probe.stable.empty() || std::ranges::any_of(used.names, [&](const auto& entry) {
                              return contains(probe.namespaces, outermost_scope(entry.first));
                            });
  return used;
}

bool Reach::is_nearer_than(const Reach& other) const {
  return std::tuple(is_behind_pointer, path.size(), other.symbols) <
         std::tuple(other.is_behind_pointer, other.path.size(), symbols);
}

std::map<std::string, Reach> types_reached(const SymbolNames& used, const TypeTable& before, const TypeTable& after) {
  ReachedTypes reached = types_in_symbols(used, before, after);
  std::deque<std::string> queue;
  for (const auto& [name, reach] : reached) queue.push_back(name);
  for (; !queue.empty(); queue.pop_front()) {
    const Reach from = reached.at(queue.front());
    for (const TypeTable* table : {&before, &after}) {
      const TypeLayout* type = table->find(queue.front());
      if (type == nullptr) continue;
      for (const TypeLayout::Link& link : type->links) {
        if (link.is_pointer && from.is_behind_pointer) continue;
        Reach reach = from;
        reach.path.push_back(link.type);
        reach.is_behind_pointer |= link.is_pointer;
        const auto known = reached.find(link.type);
        if (known != reached.end() && !reach.is_nearer_than(known->second)) continue;
        reached[link.type] = std::move(reach);
        queue.push_back(link.type);
      }
    }
  }
  // A stand-in has other arguments, so its links are not followed.
  std::map<std::string, std::string> stand_ins;
  for (const auto& [name, use] : used.names) {
    if (!name.ends_with('>') || (before.find(name) && after.find(name))) continue;
    const auto [entry, is_new] = stand_ins.try_emplace(without_template_arguments(name));
    if (is_new) entry->second = changed_instance_like(name, before, after);
    if (is_new && !entry->second.empty()) reached.try_emplace(entry->second, Reach{use.symbol, use.count, {name}});
  }
  return reached;
}

Strings instances_like(const std::string& name, const TypeTable& table) {
  Strings instances;
  const size_t open = name.find('<');
  if (open == std::string::npos) return instances;
  const std::string start = name.substr(0, open + 1);
  const std::string plain = without_template_arguments(name);
  for (auto type = table.types.lower_bound(start); type != table.types.end() && type->first.starts_with(start);
       ++type) {
    if (without_template_arguments(type->first) == plain) instances.push_back(type->first);
  }
  return instances;
}

}  // namespace wheelyard::check
