#pragma once

// Every key of the stack file, declared once. The table drives validation, --set, resolution and the reference page.

#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::stack {

// Wherever a list is taken, so is a single string.
enum class Type {
  boolean,
  integer,   // from 0 to Key::most
  duration,  // "90m", "1h30m"
  size,      // "20GB"
  string,
  list,
  words,  // a list whose items hold no commas, so that --set can take "a,b"
  table,  // of strings
  table_of_lists,
};

// What each string must look like; for a table, each name.
enum class Form {
  any,
  python,
  platform,
  name,
  variable,
  package,       // one of the stack's
  package_path,  // PATH or PACKAGE:PATH
  inner_path,    // a path that stays inside its tree
  selector,
  requirement,
  version,
  label,
  sha256,
  mount,
  cron,
};

// The placeholders that a key takes. Each level has those of the level before; `installer` has its own few.
enum class Fill { none, cell, package, step, wheel, installer };

// The tables in which a key may stand.
enum class Scope {
  fixed,     // `path` is its whole path, with * for a name and [] after an array of tables
  settings,  // the top level, a variant, a package or an override
  nested,    // the same, but not the top level
  package,   // a package or an override
};

struct SettingSlot;
struct Value;

struct Key {
  std::string path;
  Type type = Type::string;
  std::string summary;
  void (*apply)(SettingSlot&, const Value&) = nullptr;
  Scope scope = Scope::fixed;
  Fill fill = Fill::none;
  Form form = Form::any;
  Strings choices;
  int64_t most = 100000;
};

const std::vector<Key>& all_keys();
// `path` has the form of Key::path. Settings and fixed keys are looked up apart.
const Key* find_key(std::string_view path, bool setting);
// The names that may follow `prefix`, which is empty or ends with a dot. None if it is not a table of keys.
Strings names_under(std::string_view prefix, bool setting);
// The placeholders of a level; "source:" stands for {source:NAME}.
Strings placeholders_of(Fill fill);
std::string type_name(const Key& key);

// The two halves of the table.
std::vector<Key> setting_keys();
std::vector<Key> fixed_keys();

}  // namespace wheelyard::stack
