// A provider that was only given for another Python is used all the same, but the proof is weaker, so the user is told.

#include <fmt/core.h>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void provider_python(const JudgedWheel& wheel, Reporter& report) {
  for (const Need* need : wheel.first_need_from_each_provider()) {
    const Package& provider = *need->library->package;
    if (wheel.installation.fits_python(provider)) continue;
    report.warning(Kind::requirement, need->requester->name,
                   fmt::format("needs {} from {}, of which only a wheel for another Python was given: {}", need->name,
                               provider.label, provider.wheel_name->tag_set()),
                   {"give the wheel for the same Python with ", Setting::against});
  }
}

}  // namespace wheelyard::check::rules
