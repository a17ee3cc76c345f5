// Every needed library must come from the wheel, a provider or the system, or be declared as provided.

#include <string>

#include "audit/providers/shippers.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// On Windows, a repair follows only the modules, unless it is told of the other DLLs or of the programs.
Message repair_that_bundles(const JudgedWheel& wheel, const std::string& needed) {
  if (wheel.format != binary::Format::pe) return Setting::repair;
  bool for_dll = false;
  bool for_program = false;
  for (const auto& [graph, need] : wheel.needs) {
    if (need.name != needed) continue;
    // Modules are traced first, so a binary that a module loads has one as its root.
    const Library* root = need.requester;
    while (graph.parent(*root) != nullptr && !root->is_module()) root = graph.parent(*root);
    if (!root->is_module()) (root->binary->program ? for_program : for_dll) = true;
  }
  if (!for_dll && !for_program) return Setting::repair;
  const Message flags = {for_dll ? Message(Setting::analyze_existing) : "", for_dll && for_program ? " and " : "",
                         for_program ? Message(Setting::analyze_existing_exes) : ""};
  return Message::if_available({Setting::repair, " and ", flags}, Setting::include);
}

// One hint serves all the missing libraries of that project. Empty if no project is known to ship it.
audit::Messages hints_of_shipper(const JudgedWheel& wheel, const std::string& needed) {
  const Packages& providers = wheel.installation.providers();
  const auto shipper = audit::shipper_of(needed, wheel.wheel, providers);
  if (!shipper) return {};
  Strings names;
  for (const auto& [graph, need] : wheel.needs) {
    if (need.state != Need::State::missing || contains(names, need.name)) continue;
    const auto other = audit::shipper_of(need.name, wheel.wheel, providers);
    if (other && other->project == shipper->project) names.push_back(need.name);
  }
  return audit::take_shipper_hints(names, wheel.wheel, providers);
}

}  // namespace

void missing_library(const JudgedWheel& wheel, Reporter& report) {
  const Strings absent = wheel.installation.absent_requirements();
  const std::string not_given = absent.empty() ? "" : " (not given: " + join(absent, ", ") + ")";
  const Message or_provide = {", give what ships it with ", Setting::against, not_given, ", or name it with ",
                              Setting::provided};
  for (const auto& [graph, need] : wheel.needs) {
    if (need.state != Need::State::missing) continue;
    const bool optional = contains(need.requester->binary->optional_needs, need.name);
    const audit::Messages hints = hints_of_shipper(wheel, need.name);
    report.add(
        {.is_error = !optional,
         .kind = Kind::library,
         .file = need.requester->name,
         .message = "needs " + need.name + ", which nothing provides" + (optional ? "; it loads without it" : ""),
         .hint = !hints.empty()
                     ? hints.front()
                     : Message{"bundle a missing library with ", repair_that_bundles(wheel, need.name), or_provide}});
  }
}

}  // namespace wheelyard::check::rules
