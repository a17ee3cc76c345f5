// Neither pip nor uv makes links. They write a file that holds the target's name.

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void symbolic_link(const JudgedWheel& wheel, Reporter& report) {
  for (const wheel::Member& member : wheel.contents.members) {
    if (!member.entry->is_link()) continue;
    report.warning(Kind::archive, member.name(), "is a symbolic link, which is installed as a text file",
                   "pack a copy of its target, or leave it out");
  }
}

}  // namespace wheelyard::check::rules
