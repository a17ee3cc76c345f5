// Every needed library must come from the wheel, a provider or the system, or be declared as provided.

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void missing_library(const JudgedWheel& wheel, Reporter& report) {
  const Strings absent = wheel.installation.absent_requirements();
  const std::string not_given = absent.empty() ? "" : " (not given: " + join(absent, ", ") + ")";
  const Message or_provide = {", give what ships it with ", Setting::against, not_given, ", or name it with ",
                              Setting::provided};
  for (const auto& [graph, need] : wheel.needs) {
    if (need.state != Need::State::missing) continue;
    const bool optional = contains(need.requester->binary->optional_needs, need.name);
    report.add(
        {.is_error = !optional,
         .kind = Kind::library,
         .file = need.requester->name,
         .message = "needs " + need.name + ", which nothing provides" + (optional ? "; it loads without it" : ""),
         .hint = {"bundle a missing library with ", Setting::repair, or_provide}});
  }
}

}  // namespace wheelyard::check::rules
