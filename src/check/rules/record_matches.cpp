// RECORD must list every file, with its size and hash.

#include "check/rules/rules.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::check::rules {

void record_matches(const JudgedWheel& wheel, Reporter& report) {
  const Message hint = {"if the files are as they should be, ", Setting::rewrite, " writes RECORD anew"};
  for (const std::string& fault : wheel::record_faults(wheel.contents))
    report.error(Kind::record, "", fault, Message::if_available(hint, "change no file after RECORD is written"));
}

}  // namespace wheelyard::check::rules
