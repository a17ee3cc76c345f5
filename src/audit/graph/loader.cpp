#include "audit/graph/loader.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {

void Loader::load_needs(Graph& graph, const Library& requester) {
  constexpr size_t max_needs = 2000;  // bounds the recursion
  if (requester.binary == nullptr) return;
  for (const std::string& name : needed_names(graph, requester)) {
    if (graph.find(requester, name) != nullptr) continue;
    Need located{name, &requester};
    locate(graph, located);
    const Need& need = graph.add_need(std::move(located));
    if (order_ == Order::breadth_first) continue;
    if (graph.needs().size() > max_needs)
      throw Error(fmt::format("{} needs more than {} libraries, which is the limit", graph.root().name, max_needs));
    if (need.state == Need::State::found) load_needs(graph, *need.library);
  }
}

void Loader::load(Graph& graph, const Library& root) {
  graph.add_root(root);
  size_t next = graph.libraries().size();
  load_needs(graph, root);
  while (order_ == Order::breadth_first && next < graph.libraries().size())
    load_needs(graph, *graph.libraries()[next++]);
}

Graph Loader::trace_process(const Library& root) {
  Graph graph(Graph::NameScope::process);
  load(graph, root);
  return graph;
}

std::vector<Graph> Loader::trace_processes(const Libraries& binaries,
                                           const std::function<bool(const Library&)>& is_root,
                                           const Strings& ignored_needs, bool cover_all) {
  std::set<std::string> needed;
  for (const Library* library : binaries) {
    for (const std::string& name : library->binary->needed) {
      if (!matches_any(ignored_needs, name)) needed.insert(name);
    }
  }
  std::vector<Graph> graphs;
  std::set<const Library*> reached;
  const auto add_graph = [&](const Library& root) {
    const Libraries& loaded = graphs.emplace_back(trace_process(root)).libraries();
    reached.insert(loaded.begin(), loaded.end());
  };
  for (const Library* library : binaries) {
    if (is_root(*library) || !needed.contains(posix::name_of(library->name))) add_graph(*library);
  }
  for (const Library* library : binaries) {
    if (cover_all && !reached.contains(library)) add_graph(*library);
  }
  return graphs;
}

InstalledLibraries::InstalledLibraries(const Members& members, const Packages& providers, binary::Format format)
    : ignores_case_(format == binary::Format::pe) {
  for (const wheel::Member* member : members) {
    libraries_.push_back({.name = member->name(),
                          .place = wheel::installed_path(member->name()),
                          .binary = member->binary.get(),
                          .crc = member->entry->crc});
  }
  for (const Package* package : providers) {
    for (const Package::File& file : package->files)
      libraries_.push_back({Library::Home::provider, file.name, file.installed, nullptr, package, &file});
  }
  for (const Library& library : libraries_) {
    if (!library.place.empty()) by_place_.emplace(key(library.place), &library);
    by_name_.emplace(key(posix::name_of(library.name)), &library);
  }
}

Libraries InstalledLibraries::in_wheel() const {
  return filtered(libraries_, &Library::in_wheel, [](const Library& library) { return &library; });
}

Libraries InstalledLibraries::named(const std::string& file_name) const {
  Libraries found;
  for (auto [next, end] = by_name_.equal_range(key(file_name)); next != end; ++next) found.push_back(next->second);
  return found;
}

Libraries InstalledLibraries::with_name_prefix(const std::string& prefix) const {
  const std::string start = key(prefix);
  Libraries found;
  for (auto next = by_name_.lower_bound(start); next != by_name_.end() && next->first.starts_with(start); ++next)
    found.push_back(next->second);
  return found;
}

const binary::Binary* InstalledLibraries::read(const Library& library) {
  if (library.file != nullptr) libraries_[&library - libraries_.data()].binary = library.file->binary();
  return library.binary;
}

void InstalledLibraries::read_in_parallel(Libraries libraries, unsigned threads) {
  std::set<const Library*> seen;
  std::erase_if(libraries, [&](const Library* library) { return library->binary || !seen.insert(library).second; });
  parallel_for(libraries.size(), threads, [&](size_t i) { read(*libraries[i]); });
}

}  // namespace wheelyard::audit
