#pragma once

// The start of the command that a run prints for installing its wheels.

#include <algorithm>
#include <string>

#include "base/text/text.hpp"
#include "packaging/tag.hpp"

namespace wheelyard::run {

// pip, unless one of the wheels is a variant, which pip would pass over.
inline Strings install_words_for(const Strings& wheel_files) {
  const auto is_variant = [](const std::string& file) { return !packaging::WheelName::parse(file).variant.empty(); };
  if (std::ranges::none_of(wheel_files, is_variant)) return {"pip", "install"};
  return {"uv", "pip", "install", "--preview-features", "wheel-variants"};
}

}  // namespace wheelyard::run
