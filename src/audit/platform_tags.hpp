#pragma once

// The platform tags of Windows and macOS wheels. Those of Linux are in "audit/policy.hpp".

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "packaging/tag.hpp"

namespace wheelyard::audit {

// A version of macOS is encoded as in Mach-O files: 0xMMMMmmpp.
std::optional<uint32_t> parse_macos_version(std::string_view text);
std::string macos_version_text(uint32_t version);

// A tag such as macosx_11_0_arm64.
struct MacTag {
  uint32_t version = 0;
  std::string machine;  // an architecture, or a set of them such as universal2

  static std::optional<MacTag> parse(std::string_view text);
  Strings archs() const;
  std::string to_string() const;
};

// The architectures that a Windows or macOS tag promises, spelt as in binary::Platform. Empty for any other tag.
Strings archs_of(const std::string& platform);
Strings archs_of(const packaging::WheelName& name);

}  // namespace wheelyard::audit
