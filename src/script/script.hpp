#pragma once

#include <map>
#include <string>

namespace wheelyard {

enum class Shell { bash, cmd, powershell };

// A user's script, ready for its shell.
struct Script {
  Shell shell = Shell::bash;
  std::string text;
  std::map<std::string, std::string> data;  // variables that carry the values of its placeholders

  bool operator==(const Script&) const = default;
};

}  // namespace wheelyard
