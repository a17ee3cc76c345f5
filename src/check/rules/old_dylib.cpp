// A binary records the compatibility version of each dylib that it was linked to. Up to macOS 11, dyld may refuse a
// dylib with a lower one. Later versions do not look.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "audit/platform_tags.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void old_dylib(const JudgedWheel& wheel, Reporter& report) {
  const auto admits_macos_11 = [](const std::string& platform) {
    const auto tag = audit::MacTag::parse(platform);
    return tag && tag->version >> 16 <= 11;
  };
  if (std::ranges::none_of(wheel.wheel.name().platforms, admits_macos_11)) return;
  for (const auto& [graph, need] : wheel.needs) {
    if (need.library == nullptr) continue;
    for (const binary::Binary* slice : wheel.slices_of(*need.requester)) {
      const binary::Binary* dylib = need.library->binary->for_arch(slice->platform.arch);
      const uint32_t wanted = value_or(slice->terms.needed_versions, need.name);
      if (dylib == nullptr || dylib->terms.compatibility_version >= wanted) continue;
      report.warning(Kind::version, need.requester->name,
                     fmt::format("was linked to version {} of {}, but {} has version {}, which macOS 11 and older may "
                                 "refuse",
                                 audit::macos_version_text(wanted), need.name, wheel.label_of(*need.library),
                                 audit::macos_version_text(dylib->terms.compatibility_version)),
                     "ship the build of that library that the binary was linked to, or a newer one");
    }
  }
}

}  // namespace wheelyard::check::rules
