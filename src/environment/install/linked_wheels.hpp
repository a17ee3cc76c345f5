#pragma once

// The wheels that one environment has from the store, as hard links.

#include <cstdint>
#include <deque>
#include <optional>
#include <stdexcept>
#include <string>

#include "environment/provision/environment.hpp"
#include "packaging/interpreter.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::environment {

// A file was changed in place while several environments shared it, so a step may have seen another's change. It is not
// an Error: the step has not failed, and must be done again with files of its own.
class SharedFileChanged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The Python and the C library that the environment really has. Nothing where wheels cannot be linked: on Windows,
// whose entry points need the installers' launchers, and on a machine that is not of the cell's kind.
std::optional<packaging::Interpreter> target_for_links(Environment& environment);

// `environment` must outlive it.
class LinkedWheels {
 public:
  LinkedWheels(Environment& environment, packaging::Interpreter target, unsigned threads);

  const packaging::Interpreter& target() const { return target_; }

  // Installs the wheel. Returns false, and does nothing, if it must be left to the installer. `record` is the RECORD
  // that the environment has of the project; it is empty unless the environment is being reused.
  bool add(const fs::path& file, const std::string& sha256, const std::string& record);

  // These end the step. The first puts right what was changed in the store, and may throw SharedFileChanged.
  void check_unshared_changes();
  // Adds to the store the bytecode of the modules that the step imported. What the step wrote is not trusted, so they
  // are compiled again.
  void keep_bytecode();
  // Takes the wheels out of the environment. Removing it without this call costs the next step a reading of all files.
  void remove();

 private:
  struct Linked {
    wheel::Wheel wheel;
    std::string sha256;
    std::string generation;
    uint64_t joins = 0;
    bool had_company = false;
    Strings uncompiled;  // the modules that had no bytecode
  };

  const fs::path& cache() const { return environment_.spec().fetch.cache; }
  std::string bytecode_name(const std::string& module) const;

  Environment& environment_;
  packaging::Interpreter target_;
  unsigned threads_;
  std::string bytecode_suffix_;  // .cpython-312.pyc
  std::deque<Linked> wheels_;
  fs::path lock_file_;
  std::optional<FileLock> lock_;
};

}  // namespace wheelyard::environment
