#pragma once

// A repair as plain data. Planning reads and writes nothing.

#include <map>

#include "repair/policy.hpp"

namespace wheelyard::repair {

// A library from the build machine, copied into the wheel under a name that holds its hash unless it is for
// macOS or must keep its own.
struct Graft {
  std::string needed;     // the name that it was needed by
  std::string chain;      // what needs it
  std::string found_at;   // the path by which the search found it on that machine
  std::string source;     // that path with the links to the file followed
  std::string real_path;  // with every link followed
  std::string sha256;     // of the source, in hex
  std::string member;
  binary::Changes changes;
  bool is_companion = false;  // no binary, but a DLL's debug symbols or import library
};

struct BinaryEdit {
  std::string member;
  std::optional<std::string> moved_to;  // for a script, whose place a launcher takes
  binary::Changes changes;
  Strings removed_entries;  // of its search path
  bool relinked = false;    // whether it will look for a library under another name, or in another place
};

// A library that another package ships.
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

// A Python file that will tell Windows where DLLs are. The paths are relative to its folder.
struct Loader {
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
  std::vector<Link> links;
  std::vector<LeftOut> left_out;
  Strings pins;                           // requirements that are added or replaced
  std::optional<std::string> metadata;    // the new METADATA, if it changes
  std::optional<std::string> wheel_file;  // the new WHEEL, likewise
  audit::Messages warnings;
  std::vector<Loader> loaders;
};

// The steps that the planners of all systems share.

struct Missing {
  std::string chain;
  Strings searched;
};
// Throws unless the map, which is by needed name, is empty. `how_to_find` starts the hint.
void refuse_missing(const std::map<std::string, Missing>& missing, const audit::Message& how_to_find);
// Once for each name, with a warning unless the user asked for it.
void note_left_out(const LeftOut& library, bool was_asked_for, const std::string& chain, Plan& plan);
// Once for each name. The package joins `linked`.
void note_link(const std::string& needed, const audit::Package& package, const std::string& place,
               std::vector<const audit::Package*>& linked, Plan& plan);
// For --patcher none: throws if the wheel would not work without the edits, and drops them.
void forgo_patching(Plan& plan);
// Adds a requirement on each package, unless the wheel has one that admits it.
void require_packages(const wheel::Wheel& wheel, const std::vector<const audit::Package*>& packages, Plan& plan);
// Sets the file name and WHEEL.
void retag(const wheel::Wheel& wheel, const RepairPolicy& target, Plan& plan);

}  // namespace wheelyard::repair
