#pragma once

// The INI dialect of Python's configparser, which pip.conf, setup.cfg and AWS's settings are written in.

#include <map>
#include <string>
#include <string_view>

#include "base/text/text.hpp"

namespace wheelyard::packaging {

// By section, then by key. The lines of a value are joined with "\n".
using IniFile = std::map<std::string, std::map<std::string, std::string>>;

// Gives what RawConfigParser(strict=False) gives: every section also has the keys of [DEFAULT], and `spell_key` is its
// optionxform. A line that configparser would refuse is skipped.
IniFile parse_ini(std::string_view text, std::string (*spell_key)(std::string_view) = to_lower);

// Adds the options in a pip.conf or setup.cfg to `sections`, replacing those that are there. pip and setuptools treat
// "_" and "-" in a key alike, so keys are stored with "-".
void read_ini(std::string_view text, IniFile& sections);

}  // namespace wheelyard::packaging
