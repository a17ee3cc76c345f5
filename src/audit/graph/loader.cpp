#include "audit/graph/loader.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"

namespace wheelyard::audit {

// Null if the name has been resolved already.
const Need* Loader::add_need(Graph& graph, const Library& requester, const std::string& name) {
  if (graph.find(requester, name) != nullptr) return nullptr;
  Need need{name, &requester};
  locate(graph, need);
  return &graph.add_need(std::move(need));
}

void Loader::load_breadth_first(Graph& graph, const Library& library) {
  const auto load_needs = [&](const Library& requester) {
    if (requester.binary == nullptr) return;
    for (const std::string& name : needed_names(graph, requester)) add_need(graph, requester, name);
  };
  size_t next = graph.libraries().size();
  load_needs(library);
  while (next < graph.libraries().size()) load_needs(*graph.libraries()[next++]);
}

void Loader::load_depth_first(Graph& graph, const Library& library) {
  constexpr size_t max_needs = 2000;  // bounds the recursion
  if (library.binary == nullptr) return;
  for (const std::string& name : needed_names(graph, library)) {
    const Need* need = add_need(graph, library, name);
    if (graph.needs().size() > max_needs)
      throw Error(fmt::format("{} needs more than {} libraries, which is the limit", graph.root().name, max_needs));
    if (need != nullptr && need->state == Need::State::found) load_depth_first(graph, *need->library);
  }
}

}  // namespace wheelyard::audit
