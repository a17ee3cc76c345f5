#pragma once

// What the two Linux loaders share: each root is traced as a process of its own, because the RPATH of the root and the
// libraries that are loaded already decide where a name leads.

#include <vector>

#include "audit/graph/loader.hpp"

namespace wheelyard::audit {

class LinuxLoader : public Loader {
 protected:
  LinuxLoader(const Members& members, const std::vector<const Package*>& providers)
      : Loader(members, providers, binary::Format::elf) {}

  virtual Graph trace(const Library& root) = 0;
  // Whether something other than a loader starts it, even if another binary needs it too.
  virtual bool is_entry_point(const Library& library) const = 0;

  // A graph for each entry point, and for each binary that no other one needs by a name outside `ignored_needs`. With
  // `cover_all`, there is also one for each binary that those graphs do not reach.
  std::vector<Graph> trace_roots(const Libraries& binaries, const Strings& ignored_needs, bool cover_all);
};

}  // namespace wheelyard::audit
