#include "plan/wheel_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::plan {
namespace {

std::string digest_of_members(const fs::path& wheel, Strings left_out) {
  append(left_out, {"*.so", "*.so.[0-9]*", "*.dylib", "*.pyd", "*.dll", "*.exe", "*.pyc", "*.dist-info/*", "*/"});
  std::set<std::string> lines;
  try {
    const wheel::Wheel opened(wheel);
    for (const zip::Entry& entry : opened.archive().entries()) {
      if (!matches_any(left_out, entry.name)) lines.insert(fmt::format("{} {} {}", entry.crc, entry.size, entry.name));
    }
  } catch (const Error&) {
    return {};  // the step that takes the wheel says what is wrong with it
  }
  return sha256_hex(join(lines, "\n"));
}

}  // namespace

std::string contents_for_dependants(const fs::path& wheel) {
  return digest_of_members(wheel, {"*.lib"});
}

std::string contents_for_compilers(const fs::path& wheel) {
  return digest_of_members(wheel, {"*.py", "*.pyi"});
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
