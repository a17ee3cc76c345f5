#pragma once

// The one object whose replacement changes an index. It names a shard per project, which holds that project's files and
// is never rewritten, so a change reads and writes only the projects that it concerns.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::publish {

struct Commit {
  uint64_t serial = 0;
  std::string id;  // random: tells a writer whose reply was lost that the commit is its own
  int64_t time = 0;
  std::string action;  // publish, promote, prune, delete, yank, unyank, rollback or rebuild
  std::string summary;
  std::string lock;      // the id of the lock that a stack published with, if one did
  std::string cell;      // and the cell that had passed
  uint64_t back_to = 0;  // of a rollback
};

struct State {
  struct Project {
    std::string shard;    // its name in store::layout::shards
    bool listed = false;  // whether any of its files is
  };

  std::map<std::string, Project> projects;
  std::vector<Commit> log;  // oldest first; see `record`
  // The projects whose pages the last commit changed, in the order in which to write them.
  std::vector<Strings> waves;
  // What was listed before this commit is no longer known, since it mended a state that was lost or damaged.
  uint64_t history_start = 0;

  uint64_t serial() const { return log.empty() ? 0 : log.back().serial; }
  // The commit with the latest lock that every one of these cells has published or gone beyond. Cells that never
  // published do not count, and nor do commits that were rolled back. Null if none has a lock.
  const Commit* last_green(const Strings& cells) const;
  Strings listed_projects() const;
  // Appends the commit. Beyond `longest` the oldest is forgotten, unless it is the last green one of its cell: a cell
  // may stay broken for longer than the log reaches back.
  void record(Commit commit, size_t longest = 1000);
};

std::string format_state(const State& state);
State parse_state(std::string_view text, std::string_view what);

// "<project>.<serial>.<commit id>.json"
struct ShardName {
  std::string project;
  uint64_t serial = 0;
  std::string id;

  static std::optional<ShardName> parse(const std::string& name);
  std::string to_string() const;
};

}  // namespace wheelyard::publish
