#pragma once

// wheelyard.lock: everything that a run would otherwise look up. It is JSON with sorted entries, so equal locks have
// equal bytes. URLs are written without their credentials.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "stack/stack.hpp"

namespace wheelyard::stack {

// What a source came to. Fields that do not apply are empty. A local source needs no entry.
struct LockedSource {
  std::string commit;  // of a git source; of a wheel, if it names one
  std::string version;
  std::string url;  // of an sdist or wheel
  std::string filename;
  std::string sha256;

  bool operator==(const LockedSource&) const = default;
};

struct Lock {
  Choices choices;
  std::string date;                             // YYYYMMDD, UTC
  std::map<std::string, LockedSource> sources;  // by source_key
  // Exact requirements, under a key that the planner derives from what was asked for and for which Python.
  std::map<std::string, Strings> requirements;
  std::map<std::string, std::string> images;  // an image's name to the name with its digest

  bool operator==(const Lock&) const = default;
};

// The package and its request; for a wheel from an index, also the Python and platform; for a pin beside the stack
// file, also what the pin holds.
std::string source_key(const Settings& package, const Cell& cell);

std::string format_lock(const Lock& lock);
// `what` names the lock in errors. Refuses a newer format.
Lock parse_lock(std::string_view text, std::string_view what);
Lock read_lock(const fs::path& path);
// The SHA-256 of its bytes, in hex.
std::string lock_id(const Lock& lock);

// The keys of the sources that the stack asks for in these cells, and that the lock lacks.
Strings unlocked_sources(const Lock& lock, const Stack& stack, const std::vector<Cell>& cells);
// Drops the sources of these packages, and of all whose pins they hold. Returns the names of them all.
Strings unlock_packages(Lock& lock, const Stack& stack, Strings packages);

// Throws a UsageError if the stack file now asks for a source that the lock does not hold, in any of these cells.
// The packages in `unlocked` are to be looked up afresh, and are not checked.
void check_lock_fits(const Lock& lock, const Stack& stack, const std::vector<Cell>& cells,
                     const Strings& unlocked = {});

}  // namespace wheelyard::stack
