#pragma once

// Things outside a test's key that its run turned out to depend on. A pass keeps a stamp of each, and counts for as
// long as they are the same.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/memo.hpp"
#include "lock/sources.hpp"
#include "source/index_page.hpp"

namespace wheelyard::plan {

enum class Watch {
  file,          // by its path, with links resolved; it may be absent
  libraries,     // all those in a folder that the loader searches, so that a new one which hides another counts too
  programs,      // all those in a folder of PATH
  local_files,   // of a project, in the indexes and find-links on this machine
  remote_files,  // what the other indexes list for a project
};

class Watches {
 public:
  void add(Watch kind, const std::string& subject);
  const std::set<std::string>& names() const { return names_; }

 private:
  std::set<std::string> names_;
};

// By the name of the watch.
using Stamps = std::map<std::string, std::string>;

// Whether the name is that of a shared library, on any system.
bool is_library_name(const std::string& name);

// What the indexes on this machine list for the project, or else the others, which a run asks once. Sorted by URL.
std::vector<source::IndexLink> listed_files(const std::string& project, const packaging::IndexSettings& indexes,
                                            bool local);

// Looks at each thing once. Safe to share among threads.
class Stamper {
 public:
  explicit Stamper(lock::Sources& sources) : sources_(sources) {}

  // Nothing if a thing cannot be seen, or if it has changed since the test began: which form the test saw is not known.
  std::optional<Stamps> take(const Watches& watches, const stack::Settings& package, int64_t began_ms);
  // Offline, a remote index is taken to be as it was.
  bool are_current(const Stamps& stamps, const stack::Settings& package);

  struct Stamp {
    std::string text;
    int64_t changed = 0;  // the last change, in nanoseconds since 1970
  };

 private:
  const Stamp& stamp(const std::string& name, const stack::Settings& package);

  lock::Sources& sources_;
  Memo<Stamp> stamps_;
};

}  // namespace wheelyard::plan
