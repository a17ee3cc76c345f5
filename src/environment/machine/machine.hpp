#pragma once

// Where programs run: on the host, or in a container. A folder that both can see has the same path in both.

#include <memory>
#include <optional>
#include <string>

#include "base/io/file_system.hpp"
#include "base/process/process.hpp"

namespace wheelyard::environment {

class Machine {
 public:
  enum class User { caller, root };

  virtual ~Machine() = default;

  // `process.variables` must be set, and `process.input` empty. On the host, `user` is ignored.
  virtual ProcessResult run(const Process& process, User user) const = 0;
  virtual int run_interactive(const Process& process) const = 0;
  // The variables that a step starts with: the image's, or those of the host that say where things are, not how to
  // build.
  virtual Variables base_variables() const = 0;
  // The result must not outlive the machine.
  virtual std::shared_ptr<const FileSystem> files() const = 0;
  // "this machine" or "the image NAME", for messages.
  virtual std::string description() const = 0;
  virtual bool is_host() const { return false; }
};

std::unique_ptr<Machine> host_machine();

// Reads a machine's files by running shell commands on it, for a container whose files the host cannot see. Each folder
// is listed only once. Of the permissions, only "executable" is known. The result must not outlive the machine.
std::shared_ptr<const FileSystem> shell_file_system(const Machine& machine);

// The path of an executable on the PATH of `variables`, among a machine's files.
std::optional<std::string> find_program_in(const FileSystem& files, const Variables& variables,
                                           const std::string& name);

}  // namespace wheelyard::environment
