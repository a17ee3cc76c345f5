// Warns of settings that no cell uses. They are allowed, because a stack file may keep rules for cells that it does not
// build at present, but they are often misspelt.

#include <algorithm>

#include "stack/layers.hpp"

namespace wheelyard::stack {
namespace {

void warn_of_unused_selectors(std::span<const Table> tables, Matrix matrix, const Cell& example, Strings& warnings) {
  // An axis that the file does not list depends on the machine, so it could have any value.
  if (matrix.platform.empty()) matrix.platform = known_platforms();
  if (matrix.python.empty()) {
    for (int minor = 8; minor <= 20; ++minor) {
      for (const char* ending : {"", "t"}) matrix.python.push_back("3." + std::to_string(minor) + ending);
      matrix.python.push_back("pypy3." + std::to_string(minor));
    }
  }
  constexpr size_t max_tried_cells = 100'000;
  if (matrix.platform.size() * matrix.python.size() * matrix.variant.size() > max_tried_cells) return;
  std::vector<Cell> cells;
  for (const Table& table : tables) {
    for (const Assignment& assignment : table.fixed) {
      if (assignment.key->form != Form::selector) continue;
      if (cells.empty()) cells = cells_of(matrix);
      for (const std::string& pattern : assignment.value.strings()) {
        const Selector selector({pattern});
        if (std::ranges::any_of(cells, [&](const Cell& cell) { return selector.matches(cell); })) continue;
        warnings.push_back(assignment.value.origin.to_string() + ": '" + pattern +
                           "' matches no cell; their ids are like " + example.id);
      }
    }
  }
}

void warn_of_unused_pythons(std::span<const Table> tables, const Strings& listed, Strings& warnings) {
  for (const Table& table : tables) {
    const Assignment* pythons = find_assignment(table.settings, "python");
    if (pythons == nullptr || listed.empty()) continue;
    for (const std::string& python : pythons->value.strings()) {
      if (contains(listed, python)) continue;
      warnings.push_back(pythons->value.origin.to_string() + ": Python " + python + " is not in matrix.python");
    }
  }
}

void warn_of_unused_images(std::span<const Table> tables, Strings& warnings) {
  Strings globs;
  for (const Table& table : tables) {
    for (const Assignment& assignment : table.settings) {
      if (!assignment.key->path.ends_with(".image")) continue;
      const Template image(assignment.value.text);
      Placeholders anything;
      for (const std::string& name : image.names()) anything[name] = "*";
      globs.push_back(image.text(anything));
    }
  }
  for (const Table& table : tables) {
    if (table.kind != "image" || matches_any(globs, table.name)) continue;
    warnings.push_back(table.origin.to_string() + ": no step uses the image '" + table.name +
                       "', so it is never built");
  }
}

}  // namespace

Strings unused_setting_warnings(std::span<const Table> tables, const Matrix& matrix, const Cell& example) {
  Strings warnings;
  warn_of_unused_selectors(tables, matrix, example, warnings);
  warn_of_unused_pythons(tables, matrix.python, warnings);
  warn_of_unused_images(tables, warnings);
  return warnings;
}

}  // namespace wheelyard::stack
