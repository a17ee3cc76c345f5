#pragma once

#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::audit {

// The words of each line of a file in data/, less comments and blank lines.
inline std::vector<Strings> table_rows(std::string_view text) {
  std::vector<Strings> rows;
  for (const std::string& line : split_lines(text)) {
    if (!line.empty() && !line.starts_with('#')) rows.push_back(split(line, ' '));
  }
  return rows;
}

}  // namespace wheelyard::audit
