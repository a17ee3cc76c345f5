#pragma once

// The placeholders whose values come from the sources and the wheels, and so may be missing.

#include "lock/input_resolver.hpp"
#include "plan/handover.hpp"
#include "plan/plan.hpp"

namespace wheelyard::plan {

// The value of each {version:NAME} in the templates that has one. It is that of the finished wheel if `installed` names
// the package and `wheels` has it, and otherwise the version that the source states, with the stack's rules applied.
stack::Placeholders version_placeholders(lock::InputResolver& resolver, const stack::PackageInCell& package,
                                         const stack::Templates& templates, const Strings& installed = {},
                                         const CellWheels& wheels = {});

// Throws a UsageError if a step would come to a placeholder that has no value, which may be hours into the run. A
// source that cannot be read is passed over, because the step that needs it reports that.
void require_known_placeholders(const Plan& plan, lock::InputResolver& resolver);

}  // namespace wheelyard::plan
