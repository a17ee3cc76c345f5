#include "check/link_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace wheelyard::check {

Message missing_library_hint(const Installation& installation) {
  const Strings absent = installation.absent_requirements();
  return {"bundle a missing library with ",
          Setting::repair,
          ", give what ships it with ",
          Setting::against,
          absent.empty() ? "" : " (not given: " + join(absent, ", ") + ")",
          ", or name it with ",
          Setting::provided};
}

bool PythonCode::mentions(const std::string& text) {
  const auto [known, is_new] = answers_.try_emplace(text);
  if (!is_new) return known->second;
  return known->second = std::ranges::any_of(contents_.members, [&](const wheel::Member& member) {
           return member.name().ends_with(".py") &&
                  contents_.wheel->read(member.name())->find(text) != std::string::npos;
         });
}

}  // namespace wheelyard::check
