#pragma once

// The differences between two wheels that can break their users: files, requirements, needed libraries, exports,
// layouts and device code.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "base/text/json_fwd.hpp"
#include "check/diagnosis.hpp"
#include "check/diff/device_diff.hpp"
#include "check/layout/layout_diff.hpp"

namespace wheelyard::check {

struct WheelDiff {
  struct File {
    std::string path;
    std::optional<uint64_t> old_size;  // nothing if it is new
    std::optional<uint64_t> new_size;  // nothing if it is gone
    uint64_t old_compressed = 0;
    uint64_t new_compressed = 0;
  };
  struct ListChange {
    Strings removed;
    Strings added;

    bool empty() const { return removed.empty() && added.empty(); }
  };
  struct LostSymbol {
    std::string library;  // that had it
    Diagnosis diagnosis;
    Strings used_by;  // the binaries of the downstream wheel that import it
  };
  struct NewSymbol {
    std::string library;
    std::string symbol;
  };

  std::string old_wheel;
  std::string new_wheel;
  std::optional<std::string> used_by;
  uint64_t old_size = 0;  // installed
  uint64_t new_size = 0;
  uint64_t old_download = 0;
  uint64_t new_download = 0;
  std::vector<File> files;
  ListChange requirements;
  std::map<std::string, ListChange> needed;  // by binary
  std::vector<LostSymbol> lost_symbols;      // removed, changed or moved
  std::vector<NewSymbol> new_symbols;        // except those that replace a lost one
  DeviceDiff device;
  std::optional<LayoutDiff> layouts;  // only with `used_by`
};

// With `used_by`, only the libraries that this wheel loads and the symbols that it imports are listed, and the
// layouts that it can reach.
WheelDiff diff_wheels(const fs::path& old_wheel, const fs::path& new_wheel, const std::optional<fs::path>& used_by = {},
                      const LayoutOptions& layout_options = {});

// The symbol, and indented lines on what became of it.
Strings lost_symbol_lines(const WheelDiff::LostSymbol& lost);

// Long lists are cut short unless `complete`. The sections are the text without its heading; each starts with a blank
// line.
std::string diff_sections(const WheelDiff& diff, bool complete);
std::string diff_text(const WheelDiff& diff, bool complete);
Json diff_json(const WheelDiff& diff);

}  // namespace wheelyard::check
