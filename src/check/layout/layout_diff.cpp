#include "check/layout/layout_diff.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/os/parallel.hpp"
#include "check/cxx_names.hpp"
#include "check/layout/dwarf.hpp"
#include "check/layout/reach.hpp"
#include "check/layout/type_names.hpp"
#include "check/layout/type_sources.hpp"

namespace wheelyard::check {
namespace {

using TablePair = std::array<TypeTable, 2>;

// Both sides are always read in the same way, or what differs between two compilers would count as a change.
class BothSides {
 public:
  BothSides(const audit::Package& before, const audit::Package& after, const LayoutProbe& probe, const fs::path& cache)
      : packages_{&before, &after},
        files_{files_of_package(before), files_of_package(after)},
        probe_(probe),
        cache_(cache) {}

  // Says in `source` where they are from. Throws the reasons if there are none.
  TablePair read(std::string& source) const {
    Strings reasons;
    Strings sources;
    TablePair tables;
    const auto attempt = [&](const auto& body) {
      try {
        body();
      } catch (const Error& error) {
        reasons.emplace_back(error.what());
      }
    };
    attempt([&] { tables = from_headers(sources); });
    const bool headers_failed = sources.empty();
    // PyTorch's libraries are large, and as it is released they have no debug data.
    if (headers_failed || !probe_.is_built_in) attempt([&] { prefer_debug_data(tables, sources); });
    if (sources.empty()) throw Error(join(reasons, "; "));
    source = join(sources, ", and ") + (headers_failed ? " alone (" + reasons.front() + ")" : "");
    return tables;
  }

 private:
  TablePair from_headers(Strings& sources) const {
    for (size_t side = 0; side < 2; ++side) {
      if (files_.at(side).headers.empty()) throw Error(packages_.at(side)->label + " ships no headers");
    }
    const ProbeCompiler compiler = find_probe_compiler();
    TablePair tables;
    parallel_for(2, 0, [&](size_t side) {
      with_context(packages_.at(side)->label, [&] {
        tables.at(side) = types_of_headers(files_.at(side).headers, probe_, compiler, cache_);
        if (tables.at(side).types.empty() && !probe_.source.empty())
          throw Error("the layout probe includes none of its types");
      });
    });
    sources.push_back("the headers, as " + compiler.name + " lays them out here");
    return tables;
  }

  // It shows how the libraries were really compiled.
  void prefer_debug_data(TablePair& tables, Strings& sources) const {
    TablePair found;
    for (size_t side = 0; side < 2; ++side) {
      const std::string& label = packages_.at(side)->label;
      found.at(side) = with_context(label, [&] { return types_of_libraries(files_.at(side).libraries, cache_); });
      drop_private_types(found.at(side), files_.at(side).headers);
      if (found.at(side).types.empty()) throw Error("the libraries of " + label + " have no debug data of types");
    }
    for (size_t side = 0; side < 2; ++side) {
      for (const auto& [name, type] : found.at(side).types) {
        if (found.at(1 - side).find(name)) tables.at(side).types[name] = type;
      }
      tables.at(side).declarations.merge(found.at(side).declarations);
    }
    sources.insert(sources.begin(), "the libraries' debug data");
  }

  // No user can have compiled against a header that the provider keeps to itself.
  static void drop_private_types(TypeTable& table, const std::vector<PackageFile>& headers) {
    std::set<std::string> shipped;
    for (const PackageFile& header : headers) shipped.insert(header.path.substr(header.path.rfind('/') + 1));
    std::erase_if(table.types,
                  [&](const auto& type) { return !shipped.empty() && !shipped.contains(type.second.header); });
  }

  std::array<const audit::Package*, 2> packages_;
  std::array<PackageFiles, 2> files_;
  const LayoutProbe& probe_;
  const fs::path& cache_;
};

Strings unknown_types(const std::vector<SymbolNames>& users, const TablePair& tables, const LayoutProbe& probe,
                      const std::string& project) {
  std::set<std::string> namespaces(probe.namespaces.begin(), probe.namespaces.end());
  namespaces.insert(replace_all(project, "-", "_"));
  for (const auto& [name, type] : tables[0].types) namespaces.insert(outermost_scope(name));
  namespaces.erase("");
  std::set<std::string> unknown;
  for (const SymbolNames& used : users) {
    for (const auto& [name, use] : used.names) {
      const auto lacks = [&, &type = name](const TypeTable& table) {
        return !table.find(type) && instances_like(type, table).empty();
      };
      if (use.is_imported_type && namespaces.contains(outermost_scope(name)) && std::ranges::any_of(tables, lacks))
        unknown.insert(without_template_arguments(name));
    }
  }
  return {unknown.begin(), unknown.end()};
}

void note_headers_of_imports(const SymbolNames& used, const TypeTable& table, LayoutDiff& diff) {
  for (const auto& [symbol, name] : used.imports) {
    const TypeLayout* scope = table.find(name.substr(0, name.rfind("::")));
    const std::string header = scope != nullptr ? scope->header : value_or(table.declarations, name).header;
    if (!header.empty()) diff.headers[symbol] = header;
  }
}

void list_layout_changes(const std::vector<LayoutUser>& users, const std::vector<SymbolNames>& used,
                         const TablePair& tables, LayoutDiff& diff) {
  std::map<std::string, Reach> nearest;
  std::map<std::string, Strings> files;
  for (size_t i = 0; i < users.size(); ++i) {
    if (!used[i].may_reach_provider) continue;
    note_headers_of_imports(used[i], tables[0], diff);
    for (auto& [name, reach] : types_reached(used[i], tables[0], tables[1])) {
      files[name].push_back(users[i].file);
      if (!nearest.contains(name) || reach.is_nearer_than(nearest.at(name))) nearest[name] = std::move(reach);
    }
  }
  for (const auto& [name, type] : tables[0].types) {
    auto change = change_of_type(name, tables[0], tables[1]);
    if (!change) continue;
    if (const auto reach = nearest.find(name); reach != nearest.end()) {
      const Reach& way = reach->second;
      diff.changes.push_back({std::move(*change), way.symbol, way.path, way.is_behind_pointer, files.at(name)});
    } else {
      diff.unreached.push_back(name);
    }
  }
  std::ranges::stable_sort(diff.changes, [&](const ReachedChange& one, const ReachedChange& other) {
    return nearest.at(one.type.name).is_nearer_than(nearest.at(other.type.name));
  });
}

}  // namespace

LayoutDiff diff_layouts(const audit::Package& before, const audit::Package& after, const std::vector<LayoutUser>& users,
                        const LayoutOptions& options) {
  const LayoutProbe probe = layout_probe_for(before.project, options.probe);
  const auto is_for_windows = [](const LayoutUser& user) { return user.binary->platform.format == binary::Format::pe; };
  if (std::ranges::any_of(users, is_for_windows)) return {.not_compared = "the binaries are for Windows"};
  const auto used = mapped(users, [&](const LayoutUser& user) { return names_used_by(*user.binary, probe); });
  if (std::ranges::none_of(used, &SymbolNames::may_reach_provider)) return {};
  if constexpr (!can_read_dwarf) return {.not_compared = "only wheelyard for Linux can read them"};

  LayoutDiff diff;
  TablePair tables;
  try {
    tables = BothSides(before, after, probe, options.cache).read(diff.source);
  } catch (const Error& error) {
    return {.not_compared = error.what()};
  }
  list_layout_changes(users, used, tables, diff);
  diff.unknown = unknown_types(used, tables, probe, before.project);
  return diff;
}

}  // namespace wheelyard::check
