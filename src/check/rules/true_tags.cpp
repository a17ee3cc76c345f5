// The binaries must run on every platform that the tags promise.

#include "audit/tags.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void true_tags(const JudgedWheel& wheel, Reporter& report) {
  const Message hint = Message::if_available({Setting::show, " tells which tag the wheel deserves"},
                                             "give the wheel the tag that it was built for");
  for (const std::string& fault : audit::platform_tag_faults(wheel.contents)) report.error(Kind::tag, "", fault, hint);
  for (const std::string& fault : audit::slight_tag_faults(wheel.contents)) report.warning(Kind::tag, "", fault, hint);
  if (wheel.format != binary::Format::elf && wheel.archs.empty())
    report.error(Kind::tag, "", "its platform tag is not valid", "one looks like macosx_11_0_arm64");
}

}  // namespace wheelyard::check::rules
