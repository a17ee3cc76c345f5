#pragma once

// An ELF import without a version does not say which library it was linked to. If no library at hand defines it while
// others are absent, only its name can tell an error from a symbol that one of those has. docs/check.md has the rules.

#include <map>
#include <string>
#include <tuple>
#include <unordered_set>

#include "check/symbols/binder.hpp"

namespace wheelyard::check {

class SymbolOwners {
 public:
  explicit SymbolOwners(const JudgedWheel& wheel) : wheel_(wheel) {}

  // Whether a library at hand should have defined this import, and no absent one can be meant.
  bool is_owed_by_present_library(const Import& import);

 private:
  struct Name;

  bool owns(const Library& library, const Name& name, const Import& import);
  bool is_of_unlinked_provider(const Name& name, const Import& import) const;
  bool exports_family(const Library& library, const std::string& family);
  bool leaves_family_unbound(const Graph& graph, const Library& library, const std::string& family);

  const JudgedWheel& wheel_;
  std::map<const Library*, std::unordered_set<std::string>> families_;
  std::map<std::tuple<const Graph*, const Library*, std::string>, bool> unbound_;
};

}  // namespace wheelyard::check
