#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "wheel/rewrite.hpp"

namespace wheelyard::wheel {

// Changes to what a wheel says of itself, applied in the order listed.
struct MetadataEdit {
  std::optional<std::string> name;
  std::optional<std::string> version;
  std::optional<std::string> local_version;                      // an empty one removes the label
  std::optional<std::string> build_tag;                          // an empty one removes the tag
  Strings remove_requires;                                       // project names, or patterns of them
  Strings add_requires;                                          // requirements
  std::vector<std::pair<std::string, packaging::Version>> pins;  // see packaging::pin_requirement
};

struct PlannedEdit {
  Rewrite rewrite;
  bool changes_anything = false;
  Strings unmatched_removals;
};

// Throws a UsageError for a name, version, build tag or requirement that is not valid.
PlannedEdit plan_edit(const Wheel& wheel, const MetadataEdit& edit);
// Writes the edited wheel into `folder` and returns its path. No other member is compressed again.
fs::path edit_wheel(const Wheel& wheel, const MetadataEdit& edit, const fs::path& folder, unsigned threads = 0);
// The edited wheel, to be read without having been written: so a repair can stamp in its own one pass. There is no file
// at its path. `wheel` must have been opened from its own.
Wheel as_if_edited(const Wheel& wheel, const MetadataEdit& edit);

}  // namespace wheelyard::wheel
