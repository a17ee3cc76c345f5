#pragma once

// A document, checked against the key table and sorted into the tables that its keys belong to.

#include <string>
#include <vector>

#include "stack/document.hpp"
#include "stack/keys.hpp"

namespace wheelyard::stack {

struct Assignment {
  const Key* key = nullptr;
  Node value;
  std::string test;  // NAME, for a key under tests.NAME
};

struct Table {
  // Empty for the top level; else variant, package, override, image, publish, ci.inputs, ci.before or ci.after.
  std::string kind;
  std::string name;
  Origin origin;
  std::vector<Assignment> fixed;
  std::vector<Assignment> settings;
  Strings tests;  // the names under `tests`
};

const Assignment* find_assignment(const std::vector<Assignment>& assignments, std::string_view path);

// The top level comes first, and the rest in the document's order. `packages` are the stack's. At the top level of a
// --set, the keys of a package are allowed too.
std::vector<Table> read_tables(const Node& document, const Strings& packages, bool from_flag);

// The document that "--set KEY=VALUE" stands for. The key's type says how the value is read.
Node parse_set(const std::string& assignment);
// Throws unless --set takes this key.
void check_set_key(const std::string& key, const Strings& packages);

}  // namespace wheelyard::stack
