#pragma once

// An index's state file. Replacing it is what commits a change. For each project it names a shard: a file that lists
// that project's wheels and is never rewritten. So a change reads and writes only the projects that it affects.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::publish {

struct Commit {
  uint64_t serial = 0;
  std::string id;  // random, so that a writer whose reply was lost can recognise its commit
  int64_t time = 0;
  std::string action;  // publish, promote, prune, delete, yank, unyank, rollback or rebuild
  std::string summary;
  std::string lock;      // the id of the lock that a stack published with, if one did
  std::string cell;      // the cell that passed with that lock
  uint64_t back_to = 0;  // the serial that a rollback returned to
};

struct IndexState {
  struct Project {
    std::string shard;    // its name in layout::shards
    bool listed = false;  // whether any of its files is listed
  };

  std::map<std::string, Project> projects;
  std::vector<Commit> log;  // oldest first; see `record`
  // The projects whose pages the last commit changed. Each group's pages are written before the next group's.
  std::vector<Strings> page_order;
  // The serial of the last commit that rebuilt a lost or damaged state. What was listed before it is no longer known.
  uint64_t history_start = 0;

  uint64_t serial() const { return log.empty() ? 0 : log.back().serial; }
  // Takes the last lock that each of the cells published with, and returns the commit of the oldest of those. If none
  // of them has published, it is the last commit that has a lock, or null. Commits that were rolled back do not count.
  const Commit* last_green(const Strings& cells) const;
  Strings listed_projects() const;
  // Appends the commit to the log. Above `longest` entries it drops the oldest, but never a cell's last commit with a
  // lock, because a cell may stay broken for longer than the log reaches back.
  void record(Commit commit, size_t longest = 1000);
};

std::string format_state(const IndexState& state);
IndexState parse_state(std::string_view text, std::string_view what);

// "<project>.<serial>.<commit id>.json"
struct ShardName {
  std::string project;
  uint64_t serial = 0;
  std::string id;

  static std::optional<ShardName> parse(const std::string& name);
  std::string to_string() const;
};

}  // namespace wheelyard::publish
