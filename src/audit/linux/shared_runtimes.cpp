#include "audit/linux/shared_runtimes.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "audit/linux/library_names.hpp"
#include "audit/policy.hpp"
#include "base/text/posix_path.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::audit {
namespace {

// Whether `copy` serves every binary that needs the library as well as the build machine's does.
bool can_stand_in(const binary::Binary& copy, const Need& need, const std::vector<Graph>& graphs,
                  const BuildMachine& machine) {
  if (!copy.dynamic || !copy.platform.can_load(need.library->binary->platform)) return false;
  std::set<std::pair<std::string, std::string>> offered;  // each with its version, and with none
  for (const binary::Symbol& symbol : copy.exports) {
    offered.emplace(symbol.name, "");
    if (const binary::SymbolVersion* version = copy.version_of(symbol)) offered.emplace(symbol.name, version->name);
  }
  const binary::Binary original = binary::read_binary(*machine.files().open(need.library->place), binary::Exports::all);
  std::set<std::string> defined;
  for (const binary::Symbol& symbol : original.exports) defined.insert(symbol.name);

  const auto is_served = [&](const Library* user) {
    if (user->binary == nullptr) return true;
    return std::ranges::all_of(user->binary->imports, [&](const binary::Symbol& symbol) {
      const binary::SymbolVersion* version = user->binary->version_of(symbol);
      if (version != nullptr) return version->library != need.name || offered.contains({symbol.name, version->name});
      return symbol.weak || !defined.contains(symbol.name) || offered.contains({symbol.name, ""});
    });
  };
  return std::ranges::all_of(graphs,
                             [&](const Graph& graph) { return std::ranges::all_of(graph.libraries(), is_served); });
}

}  // namespace

Libraries renamed_copies(const InstalledLibraries& installed, const std::string& name) {
  return filtered(installed.with_name_prefix(name.substr(0, name.find('.')) + "-"), [&](const Library* library) {
    return library->in_provider() && !library->place.empty() && is_renamed_copy(posix::name_of(library->place), name);
  });
}

std::map<std::string, const Library*> shared_runtimes(const std::vector<Graph>& graphs,
                                                      const InstalledLibraries& installed, const BuildMachine& machine,
                                                      const Strings& bundle) {
  std::set<const Package*> linked;
  std::map<std::string, const Need*> runtimes;
  for (const Graph& graph : graphs) {
    for (const Need& need : graph.needs()) {
      if (need.state != Need::State::found) continue;
      if (need.library->in_provider()) linked.insert(need.library->package);
      if (need.library->on_build_machine() && is_runtime(need.name) && !matches_any(bundle, need.name))
        runtimes.emplace(need.name, &need);
    }
  }
  std::map<std::string, const Library*> shared;
  for (const auto& [name, need] : runtimes) {
    for (const Library* copy : renamed_copies(installed, name)) {
      const binary::Binary* binary = linked.contains(copy->package) ? copy->file->binary() : nullptr;
      if (binary != nullptr && can_stand_in(*binary, *need, graphs, machine)) shared.emplace(name, copy);
    }
  }
  return shared;
}

}  // namespace wheelyard::audit
