#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/inputs.hpp"
#include "report/record.hpp"

// What the local and the shared cache know of a wheel, and its stored form.

namespace wheelyard::cache {

// The step that made an entry, or wants one.
struct CacheSlot {
  std::string stage;  // build or repair
  std::string package;
  std::string cell;
};

struct CacheEntry {
  CacheSlot slot;
  Inputs inputs;
  std::string file;  // the wheel's name
  std::string sha256;
  uint64_t size = 0;
  double seconds = 0;  // that making it took
  std::string version;
  std::vector<report::BundledLibrary> bundled;
  Strings external;
  bool needs_build_tree = false;  // a library was bundled from the build's own folders
  Strings warnings;

  std::string key() const { return inputs.key(); }
};

std::string format_entry(const CacheEntry& entry);
// Nothing if the text is damaged.
std::optional<CacheEntry> parse_entry(std::string_view text);

}  // namespace wheelyard::cache
