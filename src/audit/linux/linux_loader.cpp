#include "audit/linux/linux_loader.hpp"

#include <set>
#include <string>

#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

std::vector<Graph> LinuxLoader::trace_roots(const Libraries& binaries, const Strings& ignored_needs, bool cover_all) {
  std::set<std::string> needed;
  for (const Library* library : binaries) {
    for (const std::string& name : library->binary->needed) {
      if (!matches_any(ignored_needs, name)) needed.insert(name);
    }
  }
  std::vector<Graph> graphs;
  std::set<const Library*> reached;
  const auto add_graph = [&](const Library& root) {
    const Libraries& loaded = graphs.emplace_back(trace(root)).libraries();
    reached.insert(loaded.begin(), loaded.end());
  };
  for (const Library* library : binaries) {
    if (is_entry_point(*library) || !needed.contains(posix::name_of(library->name))) add_graph(*library);
  }
  for (const Library* library : binaries) {
    if (cover_all && !reached.contains(library)) add_graph(*library);
  }
  return graphs;
}

}  // namespace wheelyard::audit
