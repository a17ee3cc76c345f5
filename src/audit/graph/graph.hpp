#pragma once

// What loads what: some binaries, the names that each one needs, and the file that each name led to. `show`, `repair`
// and `check` all work from this type, on every system. A Loader builds it.

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "audit/binaries.hpp"
#include "audit/providers/package.hpp"

namespace wheelyard::audit {

// A file that a loader may open: a library, an extension module or a program.
struct Library {
  enum class Home { wheel, provider, build_machine };

  Home home = Home::wheel;
  std::string name;   // the member's name, or the path on disk
  std::string place;  // the installed path; on the build machine, the real path; empty in a plain folder
  const binary::Binary* binary = nullptr;  // null for a provider's file that has not been read
  const Package* package = nullptr;        // the provider
  const Package::File* file = nullptr;     // in that provider
  uint32_t crc = 0;                        // of a member, to tell copies from different builds

  bool in_wheel() const { return home == Home::wheel; }
  bool in_provider() const { return home == Home::provider; }
  // A repair bundles these.
  bool on_build_machine() const { return home == Home::build_machine; }

  bool is_module() const { return audit::is_module(name, *binary); }
  // Whether something other than a loader starts it, even if another binary needs it too.
  bool is_entry_point() const { return is_module() || is_program(*binary); }
};

using Libraries = std::vector<const Library*>;

// One name that a binary needs, and the result of looking for it.
struct Need {
  enum class State {
    found,
    missing,
    system,    // every user's system has it
    python,    // the interpreter's own library
    excluded,  // a pattern says that users have it
    driver,
    stub,  // only a link-time stub was found, and `library` is that stub
  };

  std::string name;
  const Library* requester = nullptr;
  State state = State::missing;
  const Library* library = nullptr;

  // How the system's loader gets to it once the wheel is installed. AuditwheelLoader does not set these.
  bool found_by_loader = false;     // the name and the search paths lead to it
  bool found_once_loaded = false;   // the name matches it if something else has loaded it already
  bool via_inherited_path = false;  // macOS: only the search path of a binary further up leads to it

  // For messages about the build machine.
  std::string path;           // where it was found, before links were followed
  std::string found_through;  // as in "the library path"
  Strings searched;           // the folders, if it is missing

  // Whether a repair leaves it out of the wheel although the system does not supply it.
  bool is_left_out() const { return state == State::excluded || state == State::driver || state == State::stub; }
  std::string why_left_out() const;
};

using Needs = std::vector<std::reference_wrapper<const Need>>;

// The libraries belong to the loader, which must outlive the graph.
class Graph {
 public:
  // ld.so resolves each name once for the whole process, so on Linux only the first binary to need a name has a Need
  // for it. On Windows and macOS every binary has its own.
  enum class NameScope { process, binary };

  explicit Graph(NameScope scope) : scope_(scope) {}
  Graph(Graph&&) noexcept = default;

  // The binaries that Python or the user starts. A Linux graph has one.
  const Libraries& roots() const { return roots_; }
  const Library& root() const { return *roots_.front(); }
  // In the order of loading, which on Linux is also the order of symbol lookup.
  const Libraries& libraries() const { return libraries_; }
  const std::deque<Need>& needs() const { return needs_; }
  std::deque<Need>& needs() { return needs_; }
  const Needs& needs_of(const Library& library) const { return nodes_.at(&library).needs; }

  // What the name resolves to for this binary; null if it has not been looked for.
  const Need* find(const Library& requester, const std::string& name) const;
  bool has(const Library& library) const { return nodes_.contains(&library); }
  // The need that first loaded it, and the binary with that need. Null if it entered the graph as a root.
  const Need* loaded_for(const Library& library) const { return nodes_.at(&library).loaded_for; }
  const Library* parent(const Library& library) const;
  // The library and all that it loads, once each.
  Libraries closure(const Library& library) const;
  // As in "demo/e.so -> liba.so.1 -> libb.so.2".
  std::string chain_to(const Library& library) const;
  std::string chain_to(const Need& need) const { return chain_to(*need.requester) + " -> " + need.name; }

  void add_root(const Library& library);
  const Need& add_need(Need need);

 private:
  struct Node {
    const Need* loaded_for = nullptr;
    Needs needs;
  };
  using NeedKey = std::pair<const Library*, std::string>;

  NeedKey key_of(const Library& requester, const std::string& name) const;
  void add_library(const Library& library, const Need* loaded_for);

  NameScope scope_;
  Libraries roots_;
  Libraries libraries_;
  std::deque<Need> needs_;
  std::map<const Library*, Node> nodes_;
  std::map<NeedKey, const Need*> needs_by_key_;
};

// A need, and the graph that can tell what led to it.
struct TracedNeed {
  const Graph& graph;
  const Need& need;
};
using TracedNeeds = std::vector<TracedNeed>;

}  // namespace wheelyard::audit
