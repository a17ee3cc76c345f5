// Some Python must accept one of the wheel's tags. Installers pass over a wheel whose tags are all misspelt.

#include <algorithm>
#include <string>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// The tags of other interpreters than CPython are theirs to define.
bool is_tag_of_no_python(const packaging::Tag& tag) {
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

}  // namespace

void python_tag(const JudgedWheel& wheel, Reporter& report) {
  if (!std::ranges::all_of(wheel.wheel.name().tags(), is_tag_of_no_python)) return;
  report.error(Kind::tag, "", "no Python accepts the tag " + wheel.wheel.name().tag_set(),
               "the Python and ABI of a tag look like py3-none, cp312-cp312, cp313-cp313t or cp310-abi3, and only "
               "\"none\" goes with the platform \"any\"");
}

}  // namespace wheelyard::check::rules
