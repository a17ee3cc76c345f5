#include "audit/platform_tags.hpp"

#include <fmt/core.h>

namespace wheelyard::audit {

std::optional<uint32_t> parse_macos_version(std::string_view text) {
  const Strings parts = split(text, '.');
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  uint32_t version = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto number = parse_unsigned(parts[i]);
    if (!number || *number > 255) return std::nullopt;
    version |= *number << (16 - 8 * i);
  }
  return version;
}

std::string macos_version_text(uint32_t version) {
  const std::string text = fmt::format("{}.{}", version >> 16, (version >> 8) & 0xff);
  return (version & 0xff) == 0 ? text : fmt::format("{}.{}", text, version & 0xff);
}

std::optional<MacTag> MacTag::parse(std::string_view text) {
  const Strings parts = split(text, '_');
  if (parts.size() < 4 || parts[0] != "macosx") return std::nullopt;
  const auto version = parse_macos_version(parts[1] + "." + parts[2]);
  if (!version) return std::nullopt;
  return MacTag{*version, join(Strings(parts.begin() + 3, parts.end()), "_")};
}

Strings MacTag::archs() const {
  if (machine == "universal2") return {"x86_64", "arm64"};
  // These old sets also hold architectures on which no current Python runs.
  if (machine == "intel" || machine == "universal" || machine == "fat64" || machine == "fat3") return {"x86_64"};
  return {machine};
}

std::string MacTag::to_string() const {
  return fmt::format("macosx_{}_{}_{}", version >> 16, (version >> 8) & 0xff, machine);
}

Strings archs_of(const std::string& platform) {
  if (const auto tag = MacTag::parse(platform)) return tag->archs();
  if (platform == "win32") return {"x86"};
  return platform.starts_with("win_") ? Strings{platform.substr(4)} : Strings{};
}

Strings archs_of(const packaging::WheelName& name) {
  Strings archs;
  for (const std::string& platform : name.platforms) {
    for (const std::string& arch : archs_of(platform)) add_unique(archs, arch);
  }
  return archs;
}

}  // namespace wheelyard::audit
