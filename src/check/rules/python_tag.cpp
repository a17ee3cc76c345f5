// Some Python must accept one of the wheel's tags. Installers pass over a wheel whose tags are all misspelt.

#include <algorithm>
#include <string>

#include "check/rules/rules.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::check::rules {
namespace {

// The tags of other interpreters than CPython are theirs to define.
bool is_tag_of_no_python(const packaging::Tag& tag) {
  if (tag.python.starts_with("python")) return true;
  if (glob_match("py[0-9]*", tag.python)) return tag.abi != "none";
  if (!glob_match("cp[0-9]*", tag.python)) return false;
  if (tag.python.size() == 3 || !parse_unsigned(tag.python.substr(2))) return true;
  if (tag.abi == "none") return false;
  if (tag.platform == "any") return true;
  if (tag.abi.starts_with("abi3")) return tag.abi != "abi3" && tag.abi != "abi3t";
  if (!tag.abi.starts_with(tag.python)) return true;
  // The flags "m" and "u" left in 3.8, and "t" came in 3.13.
  const Strings flags = matches_any({"cp2?", "cp3[0-7]"}, tag.python)    ? Strings{"", "m", "u", "mu", "d", "dm", "dmu"}
                        : matches_any({"cp3?", "cp31[0-2]"}, tag.python) ? Strings{"", "d"}
                                                                         : Strings{"", "d", "t", "td"};
  return !contains(flags, tag.abi.substr(tag.python.size()));
}

// The tags of other systems than Linux, Windows and macOS are theirs to define.
bool is_platform_of_no_python(const std::string& platform) {
  static const Strings on_windows = {"win32", "win_amd64", "win_arm32", "win_arm64", "win_ia64"};
  static const Strings misspelt = {"*linux*_amd64", "*linux*_arm64",   "*linux*_x64",
                                   "*linux*_x86",   "macosx*_aarch64", "macosx*_amd64"};
  if (platform.starts_with("win")) return !contains(on_windows, platform);
  if (matches_any(misspelt, platform)) return true;
  if (!matches_any({"manylinux*", "musllinux*", "macosx*"}, platform)) return false;
  const Strings machines = packaging::platforms_for(platform);
  if (contains(machines, platform)) return !platform.starts_with("macosx");  // it has no version; false-tag has macOS
  return std::ranges::none_of(machines, [&](const std::string& machine) {
    const packaging::Interpreter python{"3.12", machine, packaging::Interpreter::newest_system};
    return python.accepts({"py3", "none", platform});
  });
}

}  // namespace

void python_tag(const JudgedWheel& wheel, Reporter& report) {
  const Strings& platforms = wheel.wheel.name().platforms;
  if (std::ranges::all_of(platforms, is_platform_of_no_python)) {
    report.error(Kind::tag, "", "no Python accepts the platform " + join(platforms, "."),
                 "a platform looks like manylinux_2_28_aarch64, win_amd64 or macosx_14_0_arm64; from macOS 11 on, its "
                 "minor version is 0");
  }
  if (!std::ranges::all_of(wheel.wheel.name().tags(), is_tag_of_no_python)) return;
  report.error(Kind::tag, "", "no Python accepts the tag " + wheel.wheel.name().tag_set(),
               "the Python and ABI of a tag look like py3-none, cp312-cp312, cp313-cp313t or cp310-abi3, and only "
               "\"none\" goes with the platform \"any\"");
}

}  // namespace wheelyard::check::rules
