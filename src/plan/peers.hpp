#pragma once

// Which builds of a package in other cells may give the wheel that a cell needs. Only a build shows whether a wheel is
// pure or abi3, so until one has, a cell waits for the first similar cell.

#include <cstddef>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "stack/cell.hpp"

namespace wheelyard::plan {

// Whether a wheel of this name, built in the cell `from`, also serves the cell `to`.
bool wheel_serves(const std::string& file, const stack::Cell& from, const stack::Cell& to);
bool is_pure_wheel(const std::string& file);

// The builds of one package so far that share no other's wheel. They are indexed, so that the time for a cell does not
// grow with the size of the matrix.
class PeerIndex {
 public:
  struct Build {
    size_t step;
    const stack::Cell* cell;
    // Builds can only have the same key, or the same inputs for sharing, if these digests are equal.
    std::string key_group;
    std::string sharing_group;
    std::string last_file;  // the wheel that it made last time, if any
  };

  // Both hold indexes of build steps, in rising order.
  struct Peers {
    std::vector<size_t> may_share;
    std::vector<size_t> may_have_same_name;  // those too that have other inputs
  };

  Peers peers_of(const Build& build) const;
  void add(Build build);

 private:
  using Builds = std::vector<const Build*>;

  std::deque<Build> all_;
  std::unordered_map<std::string, const Build*> first_by_key_;
  // In these two, the empty sharing group stands for any.
  std::unordered_map<std::string, Builds> first_and_pure_;   // by sharing group
  std::unordered_map<std::string, Builds> same_but_python_;  // by platform, variant and sharing group
};

}  // namespace wheelyard::plan
