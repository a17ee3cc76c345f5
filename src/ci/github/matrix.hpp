#pragma once

// What `wheelyard ci matrix` prints for the rest of a workflow: the due jobs, as NAME=JSON lines for $GITHUB_OUTPUT.

#include <string>
#include <vector>

#include "ci/jobs/due_jobs.hpp"
#include "ci/jobs/groups.hpp"
#include "ci/jobs/pipeline.hpp"

namespace wheelyard::ci::github {

// GitHub allows a matrix 256 jobs, so the cells are dealt out to several matrices. These are their ids: "cells",
// "cells-2" and so on.
Strings shard_ids(const Pipeline& pipeline);

// GitHub evaluates no expression inside a matrix. So the workflow passes the value of each expression in a runner's
// label to `wheelyard ci matrix`, in the variable of this name.
std::string label_variable(const std::string& expression);

// One line for each shard, with a list of {"cell": ID, "jobs": {ID: ROW}}. A ROW has "runner", "minutes", "optional",
// "python", "secrets", "steps" and, for a 32-bit Python, "architecture". For a group, "cell" is its name, a ROW
// has "cells" for --only, and "tests" says that a build job tests too. A last line, "destinations", lists the shared
// publishing jobs. Throws if a job is not in `pipeline`, from which the workflow was written.
std::string matrix_outputs(const std::vector<JobGroup>& groups, const std::vector<Job>& shared_publish_jobs,
                           const Pipeline& pipeline);

// The line "cells", in the same form.
std::string image_matrix_output(const std::vector<CellJobs>& cells);

}  // namespace wheelyard::ci::github
