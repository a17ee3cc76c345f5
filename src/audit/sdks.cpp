#include "audit/sdks.hpp"

#include <string_view>
#include <vector>

#include "audit/data/sdks.txt.hpp"
#include "audit/table.hpp"
#include "base/error.hpp"

namespace wheelyard::audit {
namespace {

constexpr std::string_view sdk_prefix = "sdk:";

Strings patterns_of_sdk(const std::string& text) {
  static const std::vector<Strings> rows = table_rows(data::sdks_txt);
  Strings patterns = table_words(rows, text.substr(sdk_prefix.size()));
  if (!patterns.empty()) return patterns;
  Strings known;
  for (const Strings& row : rows) add_unique(known, std::string(sdk_prefix) + row[0]);
  throw UsageError("'" + text + "' is not a known SDK; those are " + join(known, ", "),
                   "for another SDK, give globs of its libraries, such as 'libvendor*.so*'");
}

}  // namespace

bool names_sdk(const std::string& pattern) {
  return to_lower(pattern).starts_with(sdk_prefix);
}

Strings with_sdks_expanded(const Strings& patterns) {
  Strings expanded;
  for (const std::string& pattern : patterns)
    append(expanded, names_sdk(pattern) ? patterns_of_sdk(pattern) : Strings{pattern});
  return expanded;
}

}  // namespace wheelyard::audit
