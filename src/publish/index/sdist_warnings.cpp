#include "publish/index/sdist_warnings.hpp"

#include <algorithm>

namespace wheelyard::publish {

void warn_of_pinned_sdists(Strings& warnings, const IndexFile& file, const Lookup& index) {
  if (file.is_sdist() || std::ranges::none_of(pinned_files(file, index), &IndexFile::is_sdist)) return;
  Projects copies;
  const Lookup wheels_only = [&](const std::string& project) -> const Files* {
    const Files* files = index(project);
    if (files == nullptr) return nullptr;
    const auto [copy, is_new] = copies.try_emplace(project);
    if (is_new) copy->second = filtered(*files, [](const IndexFile& other) { return !other.is_sdist(); });
    return &copy->second;
  };
  if (const auto fault = unresolved_pin(file, wheels_only))
    add_unique(warnings, "installers will have to build an sdist, because among the wheels " + *fault);
}

}  // namespace wheelyard::publish
