#include "publish/release_warnings.hpp"

#include <fmt/core.h>

#include "packaging/release_metadata.hpp"

namespace wheelyard::publish {

void warn_of_other_metadata(Strings& warnings, const IndexFile& file, const std::vector<const IndexFile*>& offered) {
  // An sdist lacks the pins that tie a wheel to the builds it was made with, and resolvers prefer a wheel's metadata.
  if (file.is_sdist()) return;
  const auto* first = find_first(offered, [&](const IndexFile* other) {
    return !other->is_sdist() && packaging::is_same_release(file.wheel, other->wheel);
  });
  if (first == nullptr) return;
  const auto view = [](const IndexFile& of) {
    return packaging::ResolverView{of.wheel, *of.requirements, of.requires_python};
  };
  const Strings differences = packaging::metadata_differences(view(file), view(**first));
  if (differences.empty()) return;
  add_unique(warnings, fmt::format("{} {}; {}", file.name, join(differences, ", and "), packaging::same_metadata_hint));
}

}  // namespace wheelyard::publish
