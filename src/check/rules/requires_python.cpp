// Requires-Python must admit one of the Pythons that accept the wheel's tags, or pip installs the wheel nowhere.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "audit/python/pythons.hpp"
#include "check/rules/rules.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::check::rules {
namespace {

std::vector<packaging::Version> versions_that_accept(const packaging::Tag& tag) {
  std::vector<packaging::Interpreter> pythons = packaging::pythons_for(tag);
  for (const char* old : {"2.6", "2.7", "3.2", "3.3", "3.4", "3.5"}) {
    if (const packaging::Interpreter python{old}; python.accepts_python(tag)) pythons.push_back(python);
  }
  std::vector<packaging::Version> versions;
  for (const packaging::Interpreter& python : pythons) {
    const auto version = packaging::Version::try_parse(python.python_version());
    if (version && version->release.size() == 2) versions.push_back(*version);
  }
  return versions;
}

}  // namespace

void requires_python(const JudgedWheel& wheel, Reporter& report) {
  const std::optional<packaging::SpecifierSet> required = audit::requires_python_of(wheel.wheel);
  if (!required) return;
  const auto is_excluded = [&](const packaging::Tag& tag) {
    const std::vector<packaging::Version> versions = versions_that_accept(tag);
    return !versions.empty() && std::ranges::none_of(versions, [&](const packaging::Version& version) {
      return required->admits_series(version.release[0], version.release[1]);
    });
  };
  const packaging::WheelName& name = wheel.wheel.name();
  if (!std::ranges::all_of(name.tags(), is_excluded)) return;
  report.error(Kind::tag, "",
               fmt::format("its Requires-Python, {}, excludes every Python that accepts the tag {}-{}",
                           required->to_string(), join(name.pythons, "."), join(name.abis, ".")),
               "correct requires-python, or build the wheel for a Python that it admits");
}

}  // namespace wheelyard::check::rules
