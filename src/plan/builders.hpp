#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "stack/cell.hpp"

namespace wheelyard::plan {

// A build step that shares no other's wheel.
struct Builder {
  size_t step;
  const stack::Cell* cell;
  uint64_t portable;  // the fingerprints of its portable inputs, and of all
  uint64_t inputs;
  std::string last_file;  // the wheel that it made last time, if any
};

// The builders of one package so far, indexed so that a cell of a large matrix need not look at all of them.
class Builders {
 public:
  void add(Builder builder);
  bool is_first(const Builder& builder) const { return &builder == &all_.front(); }
  // Those whose wheel may turn out to be the one that `later` makes, in their order.
  std::vector<const Builder*> candidates_for(const Builder& later) const;

 private:
  using List = std::vector<const Builder*>;

  std::deque<Builder> all_;
  List for_everyone_;                              // the first, and the first few with a pure wheel
  std::unordered_map<std::string, List> by_kind_;  // by platform and variant
  std::unordered_map<uint64_t, List> by_inputs_;
  std::unordered_map<uint64_t, List> pure_by_portable_;
};

}  // namespace wheelyard::plan
