#include "audit/drivers.hpp"

#include <algorithm>

#include "audit/data/drivers.txt.hpp"
#include "audit/table.hpp"

namespace wheelyard::audit {
namespace {

Strings driver_table(std::string_view kind) {
  Strings words;
  for (const Strings& row : table_rows(data::drivers_txt)) {
    if (row[0] == kind) words.insert(words.end(), row.begin() + 1, row.end());
  }
  return words;
}

}  // namespace

bool is_driver(std::string_view library_name) {
  static const Strings patterns = driver_table("driver");
  return matches_any(patterns, library_name);
}

bool is_stub(std::string_view path) {
  static const Strings folders = driver_table("stubs");
  // Ascend keeps them as deep as devlib/linux/aarch64/. A folder further up may have such a name by chance.
  constexpr size_t max_depth = 3;
  const Strings parts = split(path, '/');
  if (parts.empty()) return false;
  return std::any_of(parts.end() - std::min(parts.size(), max_depth + 1), parts.end() - 1,
                     [](const std::string& part) { return contains(folders, part); });
}

}  // namespace wheelyard::audit
