#include "publish/release_warnings.hpp"

#include <fmt/core.h>

#include "packaging/release_metadata.hpp"

namespace wheelyard::publish {

void warn_of_other_metadata(Strings& warnings, const IndexFile& file, const std::vector<const IndexFile*>& offered) {
  const auto* first =
      find_first(offered, [&](const IndexFile* other) { return packaging::is_same_release(file.wheel, other->wheel); });
  if (first == nullptr) return;
  const auto view = [](const IndexFile& of) {
    return packaging::ResolverView{of.wheel, *of.requirements, of.requires_python};
  };
  const Strings differences = packaging::metadata_differences(view(file), view(**first));
  if (differences.empty()) return;
  add_unique(warnings, fmt::format("{} {}; {}", file.name, join(differences, ", and "), packaging::same_metadata_hint));
}

}  // namespace wheelyard::publish
