#pragma once

// Proposes a first stack file for a project, which `wheelyard init` then writes.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "init/notes.hpp"
#include "stack/stack.hpp"

namespace wheelyard::init {

// Paths are relative to the current folder, which becomes the package's source.
struct InitRequest {
  fs::path folder = ".";  // the project's: the current folder or one inside it
  fs::path file = "wheelyard.toml";
  bool cibuildwheel = true;             // whether to convert cibuildwheel's settings
  std::optional<fs::path> config_file;  // the file that has them, if not the usual ones
  Strings systems;                      // linux, macos, windows; empty for the host's and those that the settings name
  std::map<std::string, std::string> variables;  // the caller's, for those named CIBW_*
  std::string host = stack::host_platform();
  bool lacks_engine = false;  // this is Linux, and neither docker nor podman works here
};

struct Proposal {
  std::string text;
  std::string package;  // the project's name in it
  stack::Stack stack;   // that text, parsed
  std::vector<Note> notes;
};

// Reads the project, and writes nothing.
Proposal propose_stack(const InitRequest& request);

}  // namespace wheelyard::init
