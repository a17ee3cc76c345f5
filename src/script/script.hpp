#pragma once

// A script that is ready to run, and the shell that it is written for.

#include <map>
#include <string>
#include <string_view>

namespace wheelyard::script {

enum class Shell { bash, cmd, powershell };

struct Script {
  Shell shell = Shell::bash;
  std::string text;
  std::map<std::string, std::string> data;  // variables that it must be given, because its text refers to them

  bool operator==(const Script&) const = default;
};

// These make a script stop at its first failure, also inside a pipeline. What is added for bash, sh and PowerShell goes
// on the script's first line, so that the line numbers in the shell's messages stay right.
std::string strict_bash(const std::string& script);
// For a machine without bash. If its sh lacks pipefail, a script with a pipeline fails at once.
std::string strict_sh(const std::string& script);
std::string strict_powershell(const std::string& script);

// cmd has no such setting, so the exit code is tested after each command or block in parentheses. A command that has
// `||`, or is followed by one that reads the errorlevel, is left to handle its own failure. A simple pipeline goes
// through files, named by %wheelyard_pipe% and a number, so that each part can be tested.
std::string strict_batch_file(std::string_view script);

}  // namespace wheelyard::script
