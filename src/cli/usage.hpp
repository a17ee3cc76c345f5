#pragma once

// What a command accepts, as data, and the help that is made from it. The shells' completion reads the same data.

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

// CLI11's layout is not used: it differs between versions, and later ones rewrap the examples.
std::string help_text(const Usage& usage);

}  // namespace wheelyard::cli
