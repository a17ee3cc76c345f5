#pragma once

// The files that a need may come to, each made into a node when it is first asked for.

#include "audit/foreign/graph.hpp"

namespace wheelyard::audit::foreign {

class Catalog {
 public:
  Catalog(const wheel::Contents& contents, const std::vector<const Package*>& packages, const FileSystem* files,
          Graph& graph);

  // In the wheel or a package beside it.
  Node* installed_at(const std::string& place, const Node& requester);
  // The same, by file name: in the requester's own wheel before any other, and there the nearest.
  Node* installed_named(const std::string& name, const Node& requester);
  // Null unless the build machine has a library there with code for one of the wheel's architectures.
  Node* on_machine(const std::string& path, const Node* requester);
  // The same, with the name in any case.
  Node* in_folder(const std::string& folder, const std::string& name, const Node* requester);
  Node& member(const wheel::Member& member);

  bool has_machine() const { return files_ != nullptr; }
  bool fits(const binary::Binary& binary) const;

 private:
  struct Entry {
    Node model;
    Node* node = nullptr;
    bool unusable = false;
  };

  // Windows does not tell upper case from lower.
  std::string key(const std::string& path) const;
  // A Windows wheel may be for several machines, each with DLLs of its own.
  bool serves(const binary::Binary* binary, const Node* requester) const;
  void add(Node model);
  Node* realise(Entry& entry, const Node* requester);

  const FileSystem* files_;
  Graph& graph_;
  std::deque<Entry> entries_;
  std::map<std::string, Entry*> by_member_;
  std::map<std::string, Entry*> by_place_;
  std::multimap<std::string, Entry*> by_name_;
  std::map<std::string, Node*> on_machine_;
  std::map<std::string, Strings> listings_;
};

// Each system's rules. They set the need's state, and return the node if it is found.
Node* locate_dll(Need& need, const Node* requester, Catalog& catalog, const GraphOptions& options);
Node* locate_dylib(Need& need, const Node& requester, Catalog& catalog, const GraphOptions& options);

// Whether an entry of the owner's own search path leads to what an @rpath name was found to be.
bool search_path_leads(const Node& owner, const Need& need);

}  // namespace wheelyard::audit::foreign
