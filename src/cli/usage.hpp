#pragma once

// What a command accepts, as data. The help and the shells' completion are made from it.

#include <string>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::cli {

struct OptionUsage {
  Strings flags;      // "-w", "--wheel-dir"; none for a positional argument
  std::string value;  // "DIR", or alternatives as in "FILE|last-green", where lower case is literal; empty for none
  std::string help;
  std::string variable;  // of the environment, which supplies the value if the flag is absent
  bool required = false;
  bool takes_rest = false;  // a positional argument that takes all remaining words
};

struct Usage {
  std::string name;
  std::string parents;  // "wheelyard index ", with the space
  std::string summary;
  std::vector<OptionUsage> arguments;
  std::vector<OptionUsage> options;  // the program's options also apply to every command
  std::vector<Usage> commands;
  Strings examples;

  std::string path() const { return parents + name; }
};

}  // namespace wheelyard::cli
