// The archive must be one that every installer accepts.

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void archive_structure(const JudgedWheel& wheel, Reporter& report) {
  for (const std::string& warning : wheel.contents.warnings)
    report.warning(Kind::archive, "", warning, "if it is meant to be loaded, build it again");
  for (const std::string& fault : wheel.wheel.archive().framing_faults()) {
    report.error(
        Kind::archive, "", fault,
        {"uv refuses such a wheel", Message::if_available({"; ", Setting::rewrite, " writes the archive anew"})});
  }
}

}  // namespace wheelyard::check::rules
