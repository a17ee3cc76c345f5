#include "audit/macos/minimum_version.hpp"

#include <algorithm>
#include <string_view>

#include "audit/binaries.hpp"

namespace wheelyard::audit {
namespace {

constexpr uint32_t macos_11 = 11 << 16;

// No Mac of that architecture runs an older one.
uint32_t first_macos_for(std::string_view arch) {
  return arch == "arm64" ? macos_11 : 0;
}

}  // namespace

void MinimumMacos::add(const std::string& name, const binary::Binary& binary, const Strings& archs) {
  for (const std::string& arch : archs) {
    const binary::Binary* slice = binary.for_arch(arch);
    if (slice == nullptr || !slice->loadable) continue;
    if (slice->platform.min_macos > std::max(version, first_macos_for(arch))) *this = {slice->platform.min_macos, name};
  }
}

uint32_t MinimumMacos::tag_version() const {
  return version & (version >= macos_11 ? 0xffff0000 : 0xffffff00);
}

MinimumMacos minimum_macos_of(const wheel::Contents& contents, const MacTag& tag) {
  MinimumMacos minimum;
  for (const wheel::Member* member : binary_members(contents))
    minimum.add(member->name(), *member->binary, tag.archs());
  return minimum;
}

Strings platforms_after_repair(const wheel::Contents& contents, const Graph& graph, std::optional<uint32_t> target) {
  Strings platforms;
  for (const std::string& platform : contents.wheel->name().platforms) {
    auto tag = MacTag::parse(platform);
    if (!tag) {
      platforms.push_back(platform);
      continue;
    }
    MinimumMacos minimum = minimum_macos_of(contents, *tag);
    for (const Library* library : graph.libraries()) {
      if (library->on_build_machine()) minimum.add(library->name, *library->binary, tag->archs());
    }
    minimum.version = std::max({tag->version, minimum.version, first_macos_for(tag->machine), target.value_or(0)});
    tag->version = minimum.tag_version();
    add_unique(platforms, tag->to_string());
  }
  return platforms;
}

}  // namespace wheelyard::audit
