#pragma once

// What the lock job tells the rest of a workflow, as the NAME=VALUE lines of GITHUB_OUTPUT.

#include <string>
#include <vector>

#include "ci/jobs/jobs.hpp"
#include "report/record.hpp"

namespace wheelyard::ci {

// "cells", "cells-2"...
std::string shard_id(size_t index);

// Per shard, a JSON list of {"cell": ID, "jobs": {ID: {"runner", "minutes", "optional", "python", "secrets",
// "steps"}}}, with "architecture" for a 32-bit Python; and "destinations", the top-level publishing jobs that are due.
// `shape` is that of the workflow.
std::string cell_matrix(const stack::Stack& stack, const std::vector<stack::Cell>& cells, const Shape& shape,
                        const ci_host::Trigger& trigger);

// The same jobs as the steps of a record: see report::Expectation.
report::RunRecord expected_jobs(const stack::Stack& stack, const std::vector<stack::Cell>& cells,
                                const ci_host::Trigger& trigger);

// "cells" in the same form, with the job "image" for as few cells as cover every declared image.
std::string image_matrix(const stack::Stack& stack, const std::vector<stack::Cell>& cells);

}  // namespace wheelyard::ci
