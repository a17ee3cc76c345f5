#pragma once

// What Stack::resolve works from.

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "stack/assign.hpp"
#include "stack/tables.hpp"

namespace wheelyard::stack {

struct Layer {
  Match match;
  Table table;
};

struct Layers {
  std::vector<Layer> layers;               // in the order in which they apply
  std::map<std::string, Origin> packages;  // where each is declared
  std::map<std::string, std::vector<Assignment>> images;
  StringMap sources;  // of --source
};

// Applies each assignment to the target.
void apply_all(const std::vector<Assignment>& assignments, SettingSlot target, const fs::path& root,
               const Placeholders& placeholders = {});

// Where a package's key is set, for errors.
using Locate = std::function<Origin(const std::string& package, const Strings& keys)>;

// Checks what the packages of a cell ask of one another, and sorts them so that each follows its needs.
void order_packages(ResolvedCell& cell, const Locate& locate);

// Every cell, before exclusions.
std::vector<Cell> product_of(const Matrix& matrix);

// Warnings about the file's tables: names that nothing matches. `matrix` is the file's own, before any --set.
Strings unused_setting_warnings(std::span<const Table> tables, const Matrix& matrix, const Cell& example);

// Fills in the destinations and the [ci] table from the tables of the file and of each --set.
std::vector<Destination> read_destinations(const std::vector<Table>& tables, const Stack& stack);
void read_ci_lists(const std::vector<Table>& tables, const Stack& stack, CiSettings& ci);

}  // namespace wheelyard::stack
