#pragma once

// The dialect of Python's configparser, as in pip.conf and setup.cfg: "key = value" or "key: value", continued on
// indented lines.

#include <map>
#include <string>
#include <string_view>

namespace wheelyard::packaging {

// By section, then by key. Keys are in lower case, with "-" for "_".
using IniFile = std::map<std::string, std::map<std::string, std::string>>;

// Adds to `sections`, so that a later file overrides an earlier one.
void read_ini(std::string_view file, IniFile& sections);

}  // namespace wheelyard::packaging
