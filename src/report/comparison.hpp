#pragma once

// What changed between two runs. Only cells and packages that are in both are compared, so a run of a few cells does
// not report the others as removed.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "report/record.hpp"

namespace wheelyard::report {

struct SourceMove {
  std::string package;
  std::string from;  // a short commit or checksum, or a version
  std::string to;
  std::string url;  // a web page with the commits in between; may be empty
};

struct WheelChange {
  bool is_new = false;
  int64_t growth = 0;  // in bytes
  Strings notes;       // version, tag, commit, bundled libraries and requirements
};

struct Comparison {
  Comparison() = default;
  Comparison(const RunRecord& before, const RunRecord& now);

  std::set<std::string> broken;  // cells that fail now and did not before
  std::set<std::string> fixed;
  std::vector<SourceMove> sources;
  std::map<size_t, WheelChange> wheels;  // by index in the later run; none for a wheel whose bytes are the same
};

}  // namespace wheelyard::report
