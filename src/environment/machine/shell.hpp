#pragma once

// Turning scripts into commands for bash, cmd and PowerShell.

#include "environment/machine/machine.hpp"
#include "script/script.hpp"

namespace wheelyard::environment {

struct ShellCall {
  Strings argv;
  Variables variables;  // on top of the environment's
};

// The shells of a machine, as a step with these variables finds them.
class Shells {
 public:
  // Scripts that must be files go into `folder`, each in the place of the last. The references must outlive it.
  Shells(const Machine& machine, const Variables& variables, fs::path folder)
      : machine_(machine), variables_(variables), folder_(std::move(folder)) {}

  // The script stops at its first error, inside a pipe too.
  ShellCall strict(const Script& script) const;
  // Runs a vendor's script in the shell that its suffix names, and then prints the variables for parse_variables.
  // `arguments` must be plain words.
  ShellCall sourcing(const std::string& path, const Strings& arguments = {}) const;
  // Without the user's start-up files, which would put other Pythons on PATH.
  ShellCall interactive(Shell shell, const std::string& prompt) const;

 private:
  std::optional<std::string> bash() const;
  std::string cmd() const;
  Strings powershell() const;
  ShellCall posix_call(const std::string& text, const std::string& name) const;
  ShellCall cmd_call(const std::string& file, Variables variables) const;
  ShellCall powershell_call(const std::string& text, Variables variables) const;

  const Machine& machine_;
  const Variables& variables_;
  fs::path folder_;
};

// The variables that a sourced script left, less the shell's own.
Variables parse_variables(const std::string& dump);

// Whether a script succeeds on this machine, with the caller's variables.
bool succeeds_on_host(const Script& script, const fs::path& folder);

}  // namespace wheelyard::environment
