#pragma once

// Checks a TOML document against the key table, and sorts its keys into the tables that they belong to.

#include <string>
#include <vector>

#include "stack/document.hpp"
#include "stack/keys.hpp"

namespace wheelyard::stack {

// One `key = value` of the document.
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

// The last assignment to the key, which is the one that counts. Null if there is none.
const Assignment* find_assignment(const std::vector<Assignment>& assignments, std::string_view path);

// The top level comes first, and the rest follow in the document's order. `packages` are the names of the stack's
// packages. With `from_flag`, the document is a --set, whose top level may also have the keys of a package.
std::vector<Table> read_tables(const Node& document, const Strings& packages, bool from_flag);

// Throws unless the value has the key's type and form, and only placeholders that the key takes. `written` is the key
// as the user wrote it, for the message. `packages` are the names of the stack's packages.
void check_value(const Key& key, const Node& value, const std::string& written, const Strings& packages);

// The tables of one kind. Those with the same name are merged, so that a --set adds to the file's table.
std::vector<Table> merged_tables(const std::vector<Table>& tables, std::string_view kind);

// The document that "--set KEY=VALUE" stands for. The key's type says how the value is read.
Node parse_set(const std::string& assignment);
// Throws unless --set takes this key.
void check_set_key(const std::string& key, const Strings& packages);

}  // namespace wheelyard::stack
