#pragma once

// Every key of the stack file, declared once. The table drives validation, --set, resolution, the JSON Schema and the
// reference page.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::stack {

// A key that takes a list also takes a single string.
enum class Type {
  boolean,
  integer,   // from 0 to Key::maximum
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
  package,       // the name of one of the stack's packages
  package_path,  // PATH or PACKAGE:PATH
  inner_path,    // a path that stays inside its tree
  input,         // a glob of `build.inputs`
  selector,
  requirement,
  version,
  label,
  sha256,
  mount,
  cron,
  allowance,      // RULE or RULE:GLOB, for a rule of `check`
  library,        // a glob, or sdk:NAME
  target,         // the name of a GPU
  kept_target,    // that of one to prune for
  torch_release,  // MAJOR.MINOR, of one that has a stable ABI
};

// The placeholders that a key takes. Each level up to `wheel` adds to the one before. `installer` adds {root}, {sdk}
// and {installer} to those of `package`.
enum class Fill { none, cell, package, step, wheel, installer };

// The tables in which a key may appear.
enum class Scope {
  fixed,     // `path` is its whole path, with * for a name and [] after an array of tables
  settings,  // the top level, a variant, a package or an override
  nested,    // the same, but not the top level
  package,   // a package or an override
};

// Settings are layered for each package and cell. Fixed keys have one place in the file. A path such as "publish" can
// be of both kinds, so a look-up names the kind.
enum class KeyKind { fixed, setting };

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
  int64_t maximum = 100000;
  bool is_required = false;

  KeyKind kind() const { return scope == Scope::fixed ? KeyKind::fixed : KeyKind::setting; }
};

// Marks a key that its table must have.
Key required(Key key);

const std::vector<Key>& all_keys();
// `path` has the form of Key::path. Null if there is no such key.
const Key* find_key(std::string_view path, KeyKind kind);
// The names that may follow `prefix`, which is empty or ends with a dot. Empty if it names no table of keys.
Strings names_under(std::string_view prefix, KeyKind kind);
// The keys that say where a package's source is. A table may have only one of them.
const Strings& source_location_keys();
// The placeholders of a level; "source:" stands for {source:NAME}, and "version:" likewise.
Strings placeholders_of(Fill fill);

// The two halves of the table.
using KeyGroups = std::vector<std::vector<Key>>;
KeyGroups setting_keys();
KeyGroups fixed_keys();

// The table as a JSON Schema, for editors. It accepts every file that the parser accepts. It refuses a wrong key,
// place, type or spelling, but not a fault that only the parser can see, such as an unknown package.
std::string json_schema();

}  // namespace wheelyard::stack
