// Each member must inflate, and one that is named like a library or is executable must be a well-formed binary.

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void malformed_member(const JudgedWheel& wheel, Reporter& report) {
  for (const wheel::Member& member : wheel.contents.members) {
    if (member.damage) report.error(Kind::archive, member.name(), member.damage->why, member.damage->hint);
  }
}

}  // namespace wheelyard::check::rules
