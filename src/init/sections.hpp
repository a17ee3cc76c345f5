#pragma once

// Turns the settings of each cell into a few tables, with selectors, that give every cell exactly its settings.
//
// cibuildwheel's tables cannot be converted one by one. There, a later `environment` replaces an earlier one. In a
// stack file, tables merge and a variable cannot be unset.

#include <vector>

#include "init/toml_text.hpp"
#include "stack/cell.hpp"

namespace wheelyard::init {

struct Section {
  Strings select;  // empty for every cell
  std::vector<KeyValue> entries;
};

// `entries` has a list for each cell. The first section is for every cell, and the others apply in order. The selectors
// reuse the user's `patterns` where those fit.
std::vector<Section> sections_for(const std::vector<stack::Cell>& cells,
                                  const std::vector<std::vector<KeyValue>>& entries, const Strings& patterns);

// The keys of a [matrix] that has just these cells. `pythons` gives their order.
std::vector<KeyValue> matrix_for(const std::vector<stack::Cell>& cells, const Strings& pythons,
                                 const Strings& patterns);

}  // namespace wheelyard::init
