#pragma once

// Runs the programs of another architecture with qemu-user, without binfmt and so without root. The kernel cannot start
// such a program, so each gets a shell script that stands in its place. All other programs, such as the compilers, run
// natively, even when an emulated one starts them.

#include <string>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::environment {

// The program for that architecture. If it is missing, the error says how to get it.
fs::path find_qemu(const std::string& arch);

class Emulator {
 public:
  // `root` has the dynamic loader and the system's libraries.
  Emulator(const std::string& arch, fs::path root) : arch_(arch), qemu_(find_qemu(arch)), root_(std::move(root)) {}

  // "qemu-aarch64 version 7.2.0"
  std::string description() const;

  // Makes `folder` look like the prefix of that Python, with scripts for its programs, and returns the one that is
  // named `program`. Virtual environments can be made from it as from any other Python.
  fs::path wrap_python(const fs::path& prefix, const std::string& program, const fs::path& folder) const;
  // Replaces each program of the emulated architecture under the folder, such as a wheel's cmake, by a script.
  void wrap_programs(const fs::path& folder) const;
  // Writes a script that runs its arguments, whether they name such a program or a script.
  void write_runner(const fs::path& path) const;

 private:
  std::string command() const;
  void write_launcher(const fs::path& path, const fs::path& program) const;

  std::string arch_;
  fs::path qemu_;
  fs::path root_;
};

}  // namespace wheelyard::environment
