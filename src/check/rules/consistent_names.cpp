// The file name, the .dist-info folder, METADATA and WHEEL must agree on the name, version, build tag and tags.

#include "check/rules/rules.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::check::rules {

void consistent_names(const JudgedWheel& wheel, Reporter& report) {
  const Message remedy = {"; ", Setting::edit, " and ", Setting::repair, " keep its names in step"};
  for (const std::string& fault : wheel::naming_faults(wheel.wheel))
    report.error(Kind::naming, "", fault, {"do not rename a wheel by hand", Message::if_available(remedy)});
}

}  // namespace wheelyard::check::rules
