#include "publish/wheel_interpreters.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace wheelyard::publish {
namespace {

using packaging::Interpreter;

bool admits_python(const packaging::SpecifierSet& requires_python, const Interpreter& interpreter) {
  const auto version =
      requires_python.empty() ? std::nullopt : packaging::Version::try_parse(interpreter.python_version());
  return !version || version->release.size() < 2 ||
         requires_python.admits_series(version->release[0], version->release[1]);
}

}  // namespace

const Strings& common_platforms() {
  static const Strings platforms = {"linux_x86_64",  "linux_aarch64", "linux_i686",    "linux_armv7l",
                                    "linux_ppc64le", "linux_s390x",   "linux_riscv64", "linux_loongarch64",
                                    "macosx_arm64",  "macosx_x86_64", "win_amd64",     "win_arm64",
                                    "win32"};
  return platforms;
}

bool can_install(const Interpreter& interpreter, const IndexFile& file) {
  // Most of a release's wheels are for other Pythons, and that is the cheaper thing to find out.
  for (const std::string& python : file.wheel.pythons) {
    for (const std::string& abi : file.wheel.abis) {
      const auto is_accepted = [&](const std::string& platform) {
        return interpreter.accepts({python, abi, platform});
      };
      if (interpreter.accepts_python({python, abi}) && std::ranges::any_of(file.wheel.platforms, is_accepted)) {
        return admits_python(packaging::SpecifierSet::parse(file.requires_python), interpreter);
      }
    }
  }
  return false;
}

packaging::MarkerEnvironment markers_of(const Interpreter& interpreter) {
  return packaging::marker_environment({interpreter.interpreter(), interpreter.abi(), interpreter.platform});
}

Interpreters admitted_pythons(const packaging::Tag& tag, const std::string& requires_python) {
  const auto specifiers = packaging::SpecifierSet::parse(requires_python);
  return filtered(packaging::pythons_for(tag),
                  [&](const Interpreter& python) { return admits_python(specifiers, python); });
}

std::vector<Interpreters> interpreter_groups(const packaging::WheelName& wheel, const std::string& requires_python) {
  std::set<Interpreters> groups;
  const auto add_group = [&](const packaging::Tag& tag, const Strings& platforms) {
    Interpreters group;
    for (const Interpreter& python : admitted_pythons(tag, requires_python)) {
      for (const std::string& platform : platforms) {
        group.push_back({python.python, platform, Interpreter::newest_system, python.known_abi});
      }
    }
    if (!group.empty()) groups.insert(std::move(group));
  };
  for (const packaging::Tag& tag : wheel.tags()) {
    // Many wheels say "py2.py3" out of habit. It is no promise that what they pin is built for Python 2.
    if (tag.python == "py2" && wheel.pythons.size() > 1) continue;
    if (tag.platform == "any") {
      add_group(tag, common_platforms());
    } else {
      for (const std::string& platform : packaging::platforms_for(tag.platform)) add_group(tag, {platform});
    }
  }
  return {groups.begin(), groups.end()};
}

Interpreters interpreters_of(const IndexFile& file) {
  Interpreters interpreters;
  for (const auto& group : interpreter_groups(file.wheel, file.requires_python)) append(interpreters, group);
  return interpreters;
}

bool share_an_interpreter(const IndexFile& a, const IndexFile& b) {
  return std::ranges::any_of(interpreters_of(a), [&](const Interpreter& each) { return can_install(each, b); });
}

}  // namespace wheelyard::publish
