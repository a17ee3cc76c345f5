// All the wheels of an environment share site-packages, so a top-level name that any project might have gets
// overwritten.

#include <set>
#include <string>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void stray_file(const JudgedWheel& wheel, Reporter& report) {
  static const Strings common = {"__init__.py", "setup.py", "conftest.py", "benchmark", "benchmarks", "build", "doc",
                                 "docs",        "example",  "examples",    "scripts",   "src",        "test",  "tests"};
  const std::string own_name = wheel.wheel.name().project();
  std::set<std::string> seen;
  for (const wheel::Member& member : wheel.contents.members) {
    const std::string top = member.name().substr(0, member.name().find('/'));
    if (!contains(common, top) || top == own_name || !seen.insert(top).second) continue;
    report.warning(Kind::archive, member.name(),
                   "puts " + top + " at the top of site-packages, where it clashes with that of any other wheel",
                   "leave it out of the build's list of packages, or move it into your package");
  }
}

}  // namespace wheelyard::check::rules
