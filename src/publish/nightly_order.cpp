#include "publish/nightly_order.hpp"

#include <fmt/core.h>

namespace wheelyard::publish {

void warn_if_below_release(Strings& warnings, const std::string& project, const packaging::Version& version,
                           const std::vector<packaging::Version>& published) {
  if (!version.dev) return;
  const packaging::Version* highest = &version;
  for (const packaging::Version& other : published) {
    if (!other.dev && other > *highest) highest = &other;
  }
  if (highest == &version) return;
  add_unique(warnings, fmt::format("{0} {1} sorts below the published release {2}, which installers take instead, even "
                                   "with --pre; give the source a version above {2}",
                                   project, version.to_string(), highest->without_local().to_string()));
}

void warn_if_below_release(Strings& warnings, const std::string& project, const std::string& version,
                           const Strings& published) {
  const auto own = packaging::Version::try_parse(version);
  if (!own) return;
  std::vector<packaging::Version> versions;
  for (const std::string& text : published) {
    if (const auto parsed = packaging::Version::try_parse(text)) versions.push_back(*parsed);
  }
  warn_if_below_release(warnings, project, *own, versions);
}

}  // namespace wheelyard::publish
