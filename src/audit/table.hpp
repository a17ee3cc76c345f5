#pragma once

// Reads the tables in data/, which have one row of words on each line.

#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::audit {

// Skips comments and blank lines.
inline std::vector<Strings> table_rows(std::string_view text) {
  std::vector<Strings> rows;
  for (const std::string& line : split_lines(text)) {
    if (!line.empty() && !line.starts_with('#')) rows.push_back(split(line, ' '));
  }
  return rows;
}

// The other words of all the rows that start with `kind`.
inline Strings table_words(const std::vector<Strings>& rows, std::string_view kind) {
  Strings words;
  for (const Strings& row : rows) {
    if (row[0] == kind) words.insert(words.end(), row.begin() + 1, row.end());
  }
  return words;
}

}  // namespace wheelyard::audit
