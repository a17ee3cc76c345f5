#pragma once

// What the parts of stack/ that load and resolve a stack share. A layer is one table of settings: the top level, a
// variant, a package, an override or a --set. Later layers win.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "stack/assign.hpp"
#include "stack/tables.hpp"

namespace wheelyard::stack {

struct Layer {
  LayerFilter filter;
  Table table;
};

struct Layers {
  std::vector<Layer> layers;                              // in the order in which they apply
  std::map<std::string, std::vector<Assignment>> images;  // the keys of each [image.NAME]
  StringMap sources;                                      // the SPEC of each --source, by package
  // The id of each cell that makes an sdist, with the package. Nothing until they have been chosen.
  std::optional<std::set<std::pair<std::string, std::string>>> sdist_makers;
};

// Applies each assignment to the objects in the slot.
void apply_all(const std::vector<Assignment>& assignments, SettingSlot slot, const fs::path& root,
               const Placeholders& placeholders = {});

// Finds where the last of these keys is set for a package, or else where the package is declared. For errors.
using FindOrigin = std::function<Origin(const std::string& package, const Strings& keys)>;

// Checks the needs and pins between the packages of a cell, and sorts the packages so that each follows its needs.
void order_packages(ResolvedCell& cell, const FindOrigin& find_origin);

// Sets Layers::sdist_makers. `layers` are the stack's, which is otherwise complete.
void choose_sdist_cells(Stack& stack, Layers& layers);

// Every cell, before exclusions.
std::vector<Cell> cells_of(const Matrix& matrix);

// Warns of selectors, Pythons and images that no cell uses. `matrix` is the file's, before any --set.
Strings unused_setting_warnings(std::span<const Table> tables, const Matrix& matrix, const Cell& example);

// Read [publish.NAME], and the lists under [ci], from the tables of the file and of each --set.
std::vector<Destination> read_destinations(const std::vector<Table>& tables, const Stack& stack);
void read_ci_lists(const std::vector<Table>& tables, const Stack& stack, CiSettings& ci);

}  // namespace wheelyard::stack
