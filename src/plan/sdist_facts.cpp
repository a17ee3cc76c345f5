// The key of an sdist. It is made in the build's environment and compared with the cell's wheel, so it reads all that
// the build does, and that wheel.

#include "base/version.hpp"
#include "plan/facts.hpp"

namespace wheelyard::plan {

Facts FactFinder::gather_for_sdist(const PlannedStep& step) {
  const stack::PackageInCell& package = step.package;
  const Description& own = description(package);
  Facts facts{.inputs = own.inputs.select(Use::build_key), .last_used = caches_.latest(slot_of(package, Stage::sdist))};
  facts.inputs.add("wheelyard", program_version());
  facts.inputs.add("repair scripts", package.settings->repair.scripts().empty() ? "none" : "some");
  // It holds the files that `build.inputs` leaves out, too.
  facts.inputs.add_if_resolved("source", resolver_.sources().content_id(package));
  for (const std::string& name : package.with_run_needs())
    facts.inputs.add("rename of " + name, package.resolved->at(name).rename);
  Strings wheels = package.resolved->build_closure(package.name());
  wheels.push_back(package.name());
  add_need_wheels(package, wheels, facts);
  if (request_.fresh) facts.not_from_cache = {"--fresh"};
  if (const std::string& why = own.surroundings->uncacheable; !why.empty())
    facts.not_from_cache = {"not cacheable: " + why};
  if (facts.not_from_cache.empty() && facts.inputs.unresolved().empty())
    set_cached(step, caches_.peek(facts.inputs.key()), facts);
  return facts;
}

}  // namespace wheelyard::plan
