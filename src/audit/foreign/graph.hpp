#pragma once

// The binaries of a Windows or macOS wheel and all that they load, for `show`, `repair` and `check` alike.
//
// A needed library is looked for in the wheel, then in the packages beside it, then on the build machine. So whatever
// is shipped already is never bundled again.

#include <deque>

#include "audit/library_finder.hpp"

namespace wheelyard::audit::foreign {

struct Node;

struct Need {
  enum class State { found, missing, system, excluded, driver, python };

  std::string name;
  State state = State::missing;
  const Node* node = nullptr;
  bool found_by_loader = false;  // once the wheel is installed, the loader finds it by this name
  Strings searched;              // if it is missing
  bool borrowed = false;         // only the search path of something that loads the requester leads to it
};

struct Node {
  Library::Home home = Library::Home::wheel;
  std::string name;   // the member's name, or the path on the build machine as it was found
  std::string place;  // the installed path; on the build machine, the one with every link followed
  std::shared_ptr<const binary::Binary> binary;  // null in another package, unless the graph goes into those
  const Package* package = nullptr;
  const Package::File* file = nullptr;
  const Node* parent = nullptr;  // the first that needed it
  std::vector<Need> needs;

  bool in_wheel() const { return home == Library::Home::wheel; }
  bool is_bundled() const { return home == Library::Home::system; }
  const Need* need(std::string_view needed) const;
  // As in "demo/e.pyd -> a.dll -> b.dll", ending with `needed` if that is given.
  std::string chain(std::string_view needed = {}) const;
  // It and all that it loads, once each.
  std::vector<const Node*> closure() const;
};

struct GraphOptions {
  Strings exclude;   // patterns; on macOS also any part of a path
  Strings provided;  // like `exclude`, but no warning comes if one matches nothing
  Strings bundle;    // drivers, and on macOS Python's library, to bundle after all
  Strings folders;   // of the build machine, in the order that they are searched

  // Windows
  Strings include;  // DLLs that nothing imports
  bool all_dlls = false;
  bool all_programs = false;

  // macOS
  Strings fallback_folders;
  std::optional<std::string> executable_path;
  bool libraries_only = false;
};

// The packages must outlive it.
struct Graph {
  binary::Format format = binary::Format::pe;
  Strings archs;
  std::deque<Node> nodes;
  std::vector<const Node*> roots;  // the wheel's binaries that something other than a loader opens, and `include`
  Messages warnings;
};

// Without `files`, the build machine is not searched, and the graph goes into the packages on every system.
Graph trace(const wheel::Contents& contents, const std::vector<const Package*>& packages, const FileSystem* files,
            const GraphOptions& options);

// Why a need that is excluded, a driver's or Python's stays out of the wheel.
std::string why_left_out(const Need& need);

}  // namespace wheelyard::audit::foreign
