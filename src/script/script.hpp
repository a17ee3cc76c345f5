#pragma once

// A script that is ready to run, and the shell that it is written for.

#include <map>
#include <string>

namespace wheelyard::script {

enum class Shell { bash, cmd, powershell };

struct Script {
  Shell shell = Shell::bash;
  std::string text;
  std::map<std::string, std::string> data;  // variables that it must be given, because its text refers to them

  bool operator==(const Script&) const = default;
};

}  // namespace wheelyard::script
