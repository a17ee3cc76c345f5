#pragma once

// What `wheelyard plan` prints.

#include <string>
#include <vector>

#include "lock/input_resolver.hpp"
#include "plan/plan.hpp"
#include "report/record.hpp"

namespace wheelyard::plan {

// As text, or as the JSON of docs/formats.md. It fetches and writes nothing.
std::string describe_plan(const stack::Request& request, bool as_json);

// The distinct sources of the cells that are not skipped. One that cannot be looked up is left out.
std::vector<report::SourceRecord> describe_sources(const Plan& plan, lock::InputResolver& resolver);

}  // namespace wheelyard::plan
