// A wheel should require each package that it takes a library from, or an installer will not install that package.

#include <fmt/core.h>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void unrequired_provider(const JudgedWheel& wheel, Reporter& report) {
  for (const Need* need : wheel.first_need_from_each_provider()) {
    const Package& provider = *need->library->package;
    if (wheel.installation.is_required(provider)) continue;
    report.warning(Kind::requirement, need->requester->name,
                   fmt::format("needs {} from {}, which the wheel does not require", need->name, provider.label),
                   {Setting::repair_against, " adds the requirement"});
  }
}

}  // namespace wheelyard::check::rules
