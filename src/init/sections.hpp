#pragma once

// From the lines that each cell needs to a few tables that give every cell just those.
//
// cibuildwheel's tables cannot be copied one by one: there a later `environment` replaces an earlier one, and here
// tables merge and a variable cannot be taken back.

#include <vector>

#include "init/toml_text.hpp"
#include "stack/cell.hpp"

namespace wheelyard::init {
using namespace stack;  // SHIM

struct Section {
  Strings select;  // empty for every cell
  std::vector<Entry> entries;
};

// `entries` has a list for each cell. The first section is for every cell; the others apply in order. Where the user's
// own `patterns` serve, the selectors are made of those.
std::vector<Section> sections_for(const std::vector<Cell>& cells, const std::vector<std::vector<Entry>>& entries,
                                  const Strings& patterns);

// The keys of a [matrix] that has just these cells. `pythons` gives their order.
std::vector<Entry> matrix_for(const std::vector<Cell>& cells, const Strings& pythons, const Strings& patterns);

}  // namespace wheelyard::init
