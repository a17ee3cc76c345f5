#pragma once

// A first stack file for a project: what `wheelyard init` writes.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "init/notes.hpp"
#include "stack/stack.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM

// Paths are from the current folder, which becomes the package's source.
struct Request {
  fs::path folder = ".";  // the project's: the current folder or one inside it
  fs::path file = "wheelyard.toml";
  bool cibuildwheel = true;             // whether to carry its settings over
  std::optional<fs::path> config_file;  // the file that has them, if not the usual ones
  Strings systems;                      // linux, macos, windows; empty for the host's and those that the settings name
  std::map<std::string, std::string> variables;  // the caller's, for those named CIBW_*
  std::string host = host_platform();
};

struct Proposal {
  std::string text;
  Stack stack;  // that text, parsed
  std::vector<Note> notes;
};

// Reads the project, and writes nothing.
Proposal propose_stack(const Request& request);

}  // namespace wheelyard::init
