#pragma once

// What the local and the shared cache record about a wheel, and its stored form.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cache/inputs.hpp"
#include "report/record.hpp"

namespace wheelyard::cache {

// Names a step across runs.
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
  double seconds = 0;  // how long the step took
  std::string version;
  std::vector<report::BundledLibrary> bundled;
  Strings external;
  bool needs_build_tree = false;  // a library was bundled from the build's own folders
  Strings warnings;
  int64_t made_ms = 0;
  // Of a build: what it turned out to read besides its inputs. The wheel is right only while these are the same.
  Inputs conditions;
  std::string contents;  // of a repaired wheel: see plan::contents_for_dependants

  std::string key() const { return inputs.key(); }
};

std::string format_entry(const CacheEntry& entry);
// Nothing if the text is damaged.
std::optional<CacheEntry> parse_entry(std::string_view text);

}  // namespace wheelyard::cache
