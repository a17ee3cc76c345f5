#include "plan/wheel_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::plan {

std::string contents_for_dependants(const fs::path& wheel) {
  static const Strings by_python{"*.so",  "*.so.[0-9]*", "*.dylib", "*.pyd",         "*.dll",
                                 "*.lib", "*.exe",       "*.pyc",   "*.dist-info/*", "*/"};
  std::set<std::string> lines;
  try {
    const wheel::Wheel opened(wheel);
    for (const zip::Entry& entry : opened.archive().entries()) {
      if (!matches_any(by_python, entry.name)) lines.insert(fmt::format("{} {} {}", entry.crc, entry.size, entry.name));
    }
  } catch (const Error&) {
    return {};  // the step that takes the wheel says what is wrong with it
  }
  return sha256_hex(join(lines, "\n"));
}

bool holds_copy_of(const fs::path& wheel, const Strings& libraries) {
  if (libraries.empty()) return false;
  const auto stem_of = [](const std::string& path) {
    const std::string name = path.substr(path.rfind('/') + 1);
    return name.substr(0, name.find('.'));
  };
  const Strings stems = mapped(libraries, stem_of);
  const std::set<std::string> known(stems.begin(), stems.end());
  return std::ranges::any_of(wheel::Wheel(wheel).files(),
                             [&](const auto& member) { return known.contains(stem_of(member)); });
}

}  // namespace wheelyard::plan
