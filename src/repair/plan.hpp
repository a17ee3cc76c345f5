#pragma once

// A repair as plain data: what is bundled, patched, linked and left out. `--dry-run` prints it.

#include <optional>
#include <string>
#include <vector>

#include "repair/options.hpp"

namespace wheelyard::repair {

// A library of the build machine that is copied into the wheel. auditwheel calls this grafting.
struct Graft {
  std::string needed;     // the name that it was needed by
  std::string chain;      // what needs it
  std::string found_at;   // the path by which the search found it
  std::string source;     // that path with the links to the file followed
  std::string real_path;  // with every link followed
  std::string sha256;     // of the source, in hex
  std::string member;     // its path in the wheel
  binary::Changes changes;
  bool is_companion = false;  // not a binary, but a DLL's debug symbols or import library
};

// A change to one of the wheel's own binaries.
struct BinaryEdit {
  std::string member;
  std::optional<std::string> moved_to;  // for a program in .data/scripts, which a launcher replaces
  binary::Changes changes;
  Strings removed_entries;  // of its search path
  bool relinked = false;    // whether it will look for a library under another name, or in another place
};

// A needed library that a provider ships.
struct Link {
  std::string needed;
  std::string project;
  std::string version;
  std::string path;
};

struct LeftOut {
  std::string needed;
  std::string reason;
};

// A Python file that gains code to tell Windows where DLLs are. The paths are relative to the file's folder.
struct PythonEdit {
  std::string member;
  Strings folders;
  Strings preloaded;
  std::string text;  // of the whole new file
};

struct Plan {
  std::string file_name;
  std::string policy;
  std::vector<Graft> grafts;
  std::vector<BinaryEdit> edits;
  std::vector<PythonEdit> python_edits;
  std::vector<Link> links;
  std::vector<LeftOut> left_out;
  Strings pins;                           // requirements that are added or replaced
  std::optional<std::string> metadata;    // the new METADATA, if it changes
  std::optional<std::string> wheel_file;  // the new WHEEL, if it changes
  Messages warnings;
};

// Strips and patches the binaries, writes the new wheel and returns its path. The patcher's warnings join the plan's.
fs::path apply_plan(const wheel::Contents& contents, const std::string& arch, const FileSystem& files, Plan& plan,
                    const Options& options);

}  // namespace wheelyard::repair
