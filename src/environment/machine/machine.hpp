#pragma once

#include <memory>

#include "base/io/file_system.hpp"
#include "base/process/process.hpp"

namespace wheelyard::environment {

// Where programs run: the host or a container. Folders that both see have the same path in both.
class Machine {
 public:
  enum class User { caller, root };

  virtual ~Machine() = default;

  // `process.variables` must be set, and `process.input` empty. The host has only the caller.
  virtual ProcessResult run(const Process& process, User user) const = 0;
  virtual int run_interactive(const Process& process) const = 0;
  // What a step starts with: the image's variables, or those of the host that say where things are, not how to build.
  virtual Variables base_variables() const = 0;
  // Valid as long as the machine.
  virtual std::shared_ptr<const FileSystem> files() const = 0;
  // "this machine" or "the image NAME", for messages.
  virtual std::string description() const = 0;
  virtual bool is_host() const { return false; }
};

std::unique_ptr<Machine> host_machine();

}  // namespace wheelyard::environment
