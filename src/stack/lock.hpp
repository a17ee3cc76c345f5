#pragma once

// wheelyard.lock records everything that a run would otherwise look up. It is JSON with sorted entries, so equal locks
// have equal bytes. URLs are written without their credentials.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "environment/tools/tool.hpp"
#include "stack/stack.hpp"

namespace wheelyard::stack {

// What looking up a source found. Fields that do not apply are empty. A local source needs no entry.
struct LockedSource {
  std::string commit;  // of a git source; of a wheel, if it names one
  std::string version;
  std::string url;  // of an sdist or wheel
  std::string filename;
  std::string sha256;

  bool operator==(const LockedSource&) const = default;
};

// What a build that asks git for its version sees, beyond the commit. source/git_history.hpp describes the members.
struct LockedHistory {
  std::map<std::string, std::string> tags;
  Strings cut_at;

  bool operator==(const LockedHistory&) const = default;
};

struct Lock {
  Choices choices;
  std::string date;                             // YYYYMMDD, UTC
  std::map<std::string, LockedSource> sources;  // by source_key
  // Pinned requirements. The key is derived from the requirements that were asked for, and the Python.
  std::map<std::string, Strings> requirements;
  std::map<std::string, std::string> images;  // an image's name to the name with its digest
  // By history_key. These are apart from `sources`, so that a job can add one to a lock that lacks it.
  std::map<std::string, LockedHistory> histories;
  std::map<std::string, std::vector<environment::ToolFile>> tools;  // by ToolRequest::name

  bool operator==(const Lock&) const = default;
};

// The key of a package's entry in Lock::sources: its name and Source::request. For a wheel from an index it also has
// the Python and platform, and for a pin beside the stack file a digest of the pin.
std::string source_key(const Settings& package, const Cell& cell);
// The same for Lock::histories. It starts with the source's key.
std::string history_key(const Settings& package, const Cell& cell, const std::string& commit);
std::string package_of_source_key(const std::string& key);

std::string format_lock(const Lock& lock);
// `what` names the lock in errors. Refuses a newer format.
Lock parse_lock(std::string_view text, std::string_view what);
Lock read_lock(const fs::path& path);
// The SHA-256 of its bytes, in hex.
std::string lock_id(const Lock& lock);

// The keys of the sources that the stack asks for in these cells, and that the lock lacks.
Strings unlocked_sources(const Lock& lock, const Stack& stack, const std::vector<Cell>& cells);
// Removes the entries of these packages, and of every package whose pin is in their sources. Returns all their names.
Strings unlock_packages(Lock& lock, const Stack& stack, Strings packages);

// Throws a UsageError if the stack file now asks for a source that the lock does not hold, in any of these cells.
// The packages in `unlocked` are to be looked up afresh, and are not checked.
void check_lock_fits(const Lock& lock, const Stack& stack, const std::vector<Cell>& cells,
                     const Strings& unlocked = {});

}  // namespace wheelyard::stack
