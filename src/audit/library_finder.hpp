#pragma once

// Finding the libraries that a binary needs, in the order that auditwheel searches (docs/repair.md).

#include <deque>
#include <functional>
#include <map>

#include "audit/providers/package.hpp"
#include "audit/system.hpp"

namespace wheelyard::audit {

// A file that the loader might open.
struct Library {
  enum class Home { wheel, other_package, system };

  Home home = Home::system;
  std::string name;                        // the member's name, or the path on the system
  std::string place;                       // the installed path; on the system, the one with every link followed
  const binary::Binary* binary = nullptr;  // null in another package, which is not read
  const Package* package = nullptr;        // that other package
  uint32_t crc = 0;                        // in the wheel, to tell copies from other builds
};

// What became of one needed name.
struct Resolution {
  enum class State {
    found,
    missing,
    allowed,   // a system library under every policy, so not looked for
    python,    // libpython, likewise
    excluded,  // by a pattern
    driver,
    stub,  // only a link-only stand-in was found, which `library` is
  };

  std::string name;
  State state = State::missing;
  const Library* library = nullptr;
  const Library* needed_by = nullptr;  // the first that did
  std::string path;                    // as found, before links were followed
  std::string found_through;           // as in "LD_LIBRARY_PATH"
  Strings searched;                    // the folders, if it is missing

  // Whether the wheel is not held to account for it.
  bool is_waived() const { return state == State::excluded || state == State::driver || state == State::stub; }
};

// All that loading one binary loads. A name's first resolution holds for the whole tree.
struct Tree {
  const Library* root = nullptr;
  std::deque<Resolution> resolutions;  // depth first

  const Resolution* find(std::string_view name) const;
  // As in "demo/e.so -> liba.so.1 -> libb.so.2".
  std::string chain_to(const Resolution& resolution) const;
};

struct ResolverOptions {
  Libc libc = Libc::glibc;
  Strings exclude;
  Strings bundle;  // drivers and stubs that may be bundled after all
  std::vector<const Package*> against;
  std::function<bool(const std::string&)> is_allowed;
  // Resolves for a repair: a library that the wheel ships counts even where no search path leads to it, and drivers and
  // stubs are set aside.
  bool for_repair = false;
};

class LibraryFinder {
 public:
  LibraryFinder(System& system, ResolverOptions options);

  const Library& add_wheel_file(const wheel::Member& member);
  const Library& add_system_file(const SystemLibrary& file);
  Tree resolve(const Library& root);

  // The folders that the library's RPATH or RUNPATH names. Those in the wheel are installed paths.
  static Strings search_folders(const Library& library);
  // The patterns of `exclude` that have matched so far.
  const Strings& used_excludes() const { return used_excludes_; }

 private:
  struct Folder {
    std::string path;
    std::string source;
  };

  void walk(Tree& tree, const Library& library);
  void resolve_one(const Tree& tree, Resolution& resolution);
  bool is_excluded(const std::string& name_or_path);
  std::vector<Folder> folders_for(const Library& root, const Library& requester) const;
  void search(const std::vector<Folder>& folders, bool in_wheel_only, Resolution& resolution);
  const Library* shipped_elsewhere(const Resolution& resolution) const;
  const Library* in_other_package(const std::string& needed);

  System& system_;
  ResolverOptions options_;
  Strings default_folders_;
  std::map<std::string, Library> wheel_files_;   // by installed path
  std::map<std::string, Library> system_files_;  // by real path
  std::map<std::string, Library> other_files_;   // by file name
  Strings used_excludes_;
};

}  // namespace wheelyard::audit
