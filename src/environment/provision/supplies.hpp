#pragma once

// The tools of one environment, installed and put in its scratch folder: see environment/tools/tool.hpp.

#include <map>
#include <optional>
#include <string>

#include "base/net/download.hpp"
#include "environment/provision/python.hpp"
#include "environment/tools/emulator.hpp"
#include "environment/tools/toolchain.hpp"

namespace wheelyard::environment {

struct Spec;

class Supplies {
 public:
  // Installs nothing yet. `spec` must outlive it.
  explicit Supplies(const Spec& spec);

  // Adds the toolchain's variables, and puts its programs first on PATH.
  void add_variables(Variables& variables) const;
  bool are_installed() const;
  void install(Log& log);

  // Nothing if the machine's own is to be used.
  const std::optional<Python>& python() const { return python_; }
  const std::optional<Toolchain>& toolchain() const { return toolchain_; }
  // To be called when packages have been installed, so that their programs can be started.
  void adapt_programs(const fs::path& venv) const;
  // The folders in which a repair looks before the machine's own.
  Strings library_folders() const;
  // For the run record.
  std::map<std::string, std::string> facts() const;

  struct OldestPython {
    fs::path program;
    fs::path libraries;  // must be first on its LD_LIBRARY_PATH
  };
  // The cell's Python on the oldest system. Only for an environment that is not emulated: an
  // emulated one runs there anyway.
  OldestPython python_on_oldest_system(Log& log) const;

 private:
  fs::path prefix_of(const Tool& tool, Log& log) const;

  const Spec& spec_;
  std::optional<Toolchain> toolchain_;
  std::optional<Emulator> emulator_;
  std::optional<Python> python_;
  fs::path compilers_;
};

// Installs it, and asks it what it is. It must be for this machine.
Python install_python(const Tool& tool, const FetchOptions& options, bool fresh);

}  // namespace wheelyard::environment
