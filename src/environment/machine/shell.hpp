#pragma once

// Finds bash, cmd or PowerShell on a machine, and makes the command that runs a script in it.

#include <optional>
#include <string>
#include <utility>

#include "environment/machine/machine.hpp"
#include "script/script.hpp"

namespace wheelyard::environment {

struct ShellCall {
  Strings argv;
  Variables variables;  // added to the environment's
};

// The shells of a machine, as a step with these variables finds them.
class Shells {
 public:
  // A script that has to be a file is written into `folder`, replacing the previous one. `machine` and `variables` must
  // outlive this object.
  Shells(const Machine& machine, const Variables& variables, fs::path folder)
      : machine_(machine), variables_(variables), folder_(std::move(folder)) {}

  // Runs the script as it is. `name` is what a POSIX shell calls it in its messages.
  ShellCall call(const script::Script& script, const std::string& name) const;
  // Runs the script so that it stops at its first failure, also inside a pipeline.
  ShellCall strict(const script::Script& script) const;
  // An interactive shell. It skips the user's start-up files, which would put other Pythons on PATH.
  ShellCall interactive(script::Shell shell, const std::string& prompt) const;

 private:
  std::optional<std::string> bash() const;
  std::string cmd() const;
  Strings powershell() const;

  const Machine& machine_;
  const Variables& variables_;
  fs::path folder_;
};

// Whether a script succeeds on this machine, with the caller's variables.
bool succeeds_on_host(const script::Script& script, const fs::path& folder);

}  // namespace wheelyard::environment
