#include "audit/graph/graph.hpp"

#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

std::string Need::why_left_out() const {
  if (state == State::python) return "it is Python itself, and a second copy crashes the first";
  if (state == State::driver) return "it belongs to a driver, and must match the user's";
  return state == State::stub ? "only a link-only stub of it was found, at " + path : "it is excluded";
}

Graph::NeedKey Graph::key_of(const Library& requester, const std::string& name) const {
  return {scope_ == NameScope::process ? nullptr : &requester, name};
}

const Need* Graph::find(const Library& requester, const std::string& name) const {
  return value_or(needs_by_key_, key_of(requester, name));
}

const Library* Graph::parent(const Library& library) const {
  const Need* need = loaded_for(library);
  return need != nullptr ? need->requester : nullptr;
}

Libraries Graph::closure(const Library& library) const {
  Libraries loaded = {&library};
  for (size_t next = 0; next < loaded.size(); ++next) {
    for (const Need& need : needs_of(*loaded[next])) {
      if (need.state == Need::State::found && !contains(loaded, need.library)) loaded.push_back(need.library);
    }
  }
  return loaded;
}

std::string Graph::chain_to(const Library& library) const {
  const Need* need = loaded_for(library);
  if (need == nullptr) return library.name;
  // Where names are global, a library is known by its needed name. Elsewhere that may be a long path.
  return chain_to(*need->requester) + " -> " +
         (scope_ == NameScope::process ? need->name : posix::name_of(library.name));
}

void Graph::add_library(const Library& library, const Need* loaded_for) {
  if (nodes_.try_emplace(&library, Node{loaded_for}).second) libraries_.push_back(&library);
}

void Graph::add_root(const Library& library) {
  roots_.push_back(&library);
  add_library(library, nullptr);
}

const Need& Graph::add_need(Need need) {
  const Need& added = needs_.emplace_back(std::move(need));
  nodes_.at(added.requester).needs.emplace_back(added);
  needs_by_key_[key_of(*added.requester, added.name)] = &added;
  if (added.state == Need::State::found) add_library(*added.library, &added);
  return added;
}

}  // namespace wheelyard::audit
