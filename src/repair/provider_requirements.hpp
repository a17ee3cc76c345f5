#pragma once

// Makes a repaired wheel require the projects whose libraries it links to.

#include "repair/plan.hpp"

namespace wheelyard::repair {

// `linked` are the providers of the plan's links, and `given` all that it could have linked to. Sets the plan's `pins`
// and `metadata`.
void require_providers(const wheel::Wheel& wheel, const audit::Packages& linked, const audit::Packages& given,
                       const Options& options, Plan& plan);

}  // namespace wheelyard::repair
