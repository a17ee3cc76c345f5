#pragma once

// Changes a wheel's name, version, build tag or requirements, and keeps its file name, folders and metadata consistent.

#include <optional>
#include <utility>
#include <vector>

#include "packaging/requirement.hpp"
#include "wheel/rewrite.hpp"

namespace wheelyard::wheel {

// The changes are applied in the order of these members.
struct MetadataEdit {
  std::optional<std::string> name;
  std::optional<std::string> version;
  std::optional<std::string> local_version;                      // an empty one removes the label
  std::optional<std::string> build_tag;                          // an empty one removes the tag
  Strings remove_requires;                                       // project names, or patterns of them
  Strings add_requires;                                          // requirements
  std::vector<std::pair<std::string, packaging::Version>> pins;  // see packaging::pin_requirement
  std::optional<packaging::Floor> floor;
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
// The edited wheel as a view on the original file, so that repair can apply the edit without writing the wheel twice.
// No file exists at the result's path.
Wheel as_if_edited(const Wheel& wheel, const MetadataEdit& edit);

}  // namespace wheelyard::wheel
