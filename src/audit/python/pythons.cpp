#include "audit/python/pythons.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::audit {
namespace {

std::optional<Python> python_3_of(const packaging::Interpreter& interpreter, const packaging::Tag& tag) {
  const auto version = packaging::Version::try_parse(interpreter.python_version());
  if (!version || version->release.size() != 2 || version->release[0] != 3) return std::nullopt;
  const bool is_cpython = is_digit(interpreter.python.front());
  return Python{.tag = tag,
                .abi = interpreter.abi(),
                .minor = static_cast<unsigned>(version->release[1]),
                .is_cpython = is_cpython,
                .is_free_threaded = is_cpython && interpreter.python.ends_with('t'),
                .is_debug = is_cpython && contains(tag.abi, 'd'),
                .linux_tag = PlatformTag::parse(tag.platform)};
}

// The tag "none" cannot exclude free-threaded builds, and "py3" alone is taken to mean the maintained Pythons.
bool is_meant(const Python& python, const packaging::SpecifierSet& requires_python) {
  constexpr unsigned oldest_maintained_minor = 10;
  if (python.tag.abi == "none" && python.is_free_threaded) return false;
  const bool has_lower_bound = python.tag.python != "py3" || !requires_python.admits_series(3, 0);
  const bool is_maintained = python.minor >= oldest_maintained_minor;
  return requires_python.admits_series(3, python.minor) &&
         (has_lower_bound || is_maintained || !requires_python.admits_series(3, oldest_maintained_minor));
}

}  // namespace

std::string Python::version() const {
  return fmt::format("3.{}{}", minor, is_free_threaded ? "t" : "");
}

std::string Python::promise() const {
  return by_stable_abi() || tag.abi == "none" ? tag.python + "-" + tag.abi : tag.abi;
}

std::optional<packaging::SpecifierSet> requires_python_of(const wheel::Wheel& wheel) {
  try {
    return packaging::SpecifierSet::parse(wheel.metadata().get("Requires-Python").value_or(""));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Python> promised_pythons(const wheel::Wheel& wheel) {
  const packaging::SpecifierSet requires_python = requires_python_of(wheel).value_or(packaging::SpecifierSet());
  std::vector<Python> pythons;
  std::set<std::pair<std::string, Strings>> seen;  // by ABI and platforms
  for (const packaging::Tag& tag : wheel.name().tags()) {
    for (const packaging::Interpreter& interpreter : packaging::pythons_for(tag)) {
      const std::optional<Python> python = python_3_of(interpreter, tag);
      // A tag such as cp311-cp312 is one of a compressed set, and no Python accepts it.
      const bool is_mixed = tag.abi.starts_with("cp") && !tag.abi.starts_with(tag.python);
      if (!python || is_mixed || !is_meant(*python, requires_python)) continue;
      if (seen.emplace(python->abi, packaging::platforms_for(tag.platform)).second) pythons.push_back(*python);
    }
  }
  std::ranges::stable_sort(pythons, {}, &Python::minor);
  return pythons;
}

std::string describe_pythons(const Pythons& pythons) {
  static const unsigned last_minor =
      python_3_of(packaging::pythons_for({"py3", "none"}).back(), {}).value_or(Python()).minor;
  std::map<std::string, std::set<unsigned>> minors;  // by what follows the number
  for (const Python* python : pythons) {
    if (!python->is_cpython) return python->is_pypy() ? "PyPy " + python->version() : python->tag.python;
    minors[python->is_free_threaded ? "t" : ""].insert(python->minor);
  }
  Strings runs;
  for (const auto& [flag, set] : minors) {
    for (const unsigned first : set) {
      if (set.contains(first - 1)) continue;
      unsigned last = first;
      while (set.contains(last + 1)) ++last;
      const std::string end = last == last_minor ? " and later" : fmt::format(" to 3.{}{}", last, flag);
      runs.push_back(fmt::format("3.{}{}{}", first, flag, last == first ? "" : end));
    }
  }
  return "Python " + join(runs, ", ");
}

}  // namespace wheelyard::audit
