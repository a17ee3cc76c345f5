#pragma once

// Reading entry_points.txt as strictly as pip and uv do when they install a wheel.

#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::packaging {

// An entry point for which an installer writes a program.
struct ScriptEntry {
  std::string name;
  std::string module;
  std::string function;
};

struct EntryPoints {
  std::vector<ScriptEntry> scripts;
  Strings groups;
  Strings faults;  // for which pip or uv refuses the wheel; each continues a sentence about the file
};

EntryPoints parse_entry_points(std::string_view text);

// Whether uv refuses a script of that name, because it would replace the interpreter.
bool is_reserved_script_name(std::string_view name);

}  // namespace wheelyard::packaging
