#include "ci/github/matrix.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/text/json.hpp"
#include "ci/github/expression.hpp"

namespace wheelyard::ci::github {
namespace {

constexpr size_t max_jobs_per_matrix = 256;

// Outside a workflow the variables are not set, and the expressions stay as written.
Strings evaluated_labels(const Strings& labels) {
  Strings result;
  for (std::string label : labels) {
    for (const std::string& expression : expressions_in(label)) {
      const char* value = std::getenv(label_variable(expression).c_str());
      if (value != nullptr) label = replace_all(label, expression, value);
    }
    if (!label.empty()) result.push_back(label);
  }
  if (result.empty())
    throw Error("the runner '" + join(labels, ", ") + "' comes to no label",
                "give the expression a default, with || 'LABEL'");
  return result;
}

Json job_row(const Job& job) {
  Json row = {{"runner", evaluated_labels(job.runner)},
              {"minutes", job.timeout_minutes},
              {"optional", job.may_fail},
              {"python", job.python},
              {"secrets", job.secrets},
              {"steps", job.selected_user_steps}};
  if (!job.programs.empty()) row["programs"] = job.programs;
  if (!job.python_architecture.empty()) row["architecture"] = job.python_architecture;
  if (!job.cells.empty()) row["cells"] = join(job.cells, " ");
  if (job.runs_tests) row["tests"] = true;
  return row;
}

Json group_row(const JobGroup& group) {
  Json jobs = Json::object();
  for (const Job& job : group.jobs) jobs[job.id] = job_row(job);
  return {{"cell", group.name}, {"jobs", std::move(jobs)}};
}

std::string output_line(const std::string& name, const Json& value) {
  return name + "=" + dump_json(value, -1) + "\n";
}

}  // namespace

Strings shard_ids(const Pipeline& pipeline) {
  Strings ids = {"cells"};
  while (ids.size() * max_jobs_per_matrix < pipeline.stack.cells.size())
    ids.push_back("cells-" + std::to_string(ids.size() + 1));
  return ids;
}

std::string label_variable(const std::string& expression) {
  return "WHEELYARD_LABEL_" + sha256_hex(expression).substr(0, 8);
}

std::string matrix_outputs(const std::vector<JobGroup>& groups, const std::vector<Job>& shared_publish_jobs,
                           const Pipeline& pipeline) {
  const std::string hint = "inputs can narrow what the stack file lists, but the workflow is written from the file";
  const Strings ids = shard_ids(pipeline);
  std::vector<Json> shards(ids.size(), Json::array());
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const Job& job : groups[i].jobs) {
      const Job* written = find_by(pipeline.jobs, &Job::id, job.id);
      if (written != nullptr && (written->runs_tests || !job.runs_tests)) continue;
      throw UsageError(groups[i].name + " needs a job " + job.id + (written ? " that also tests" : "") +
                           ", which the workflow lacks",
                       hint);
    }
    shards[i % shards.size()].push_back(group_row(groups[i]));
  }
  if (shards.front().size() > max_jobs_per_matrix) {
    throw UsageError("the workflow has no room for " + count_of(groups.size(), "cell"), hint);
  }
  std::string lines;
  for (size_t i = 0; i < shards.size(); ++i) lines += output_line(ids[i], shards[i]);
  return lines + output_line("destinations", mapped(shared_publish_jobs, &Job::id));
}

std::string image_matrix_output(const std::vector<CellJobs>& cells) {
  return output_line("cells", mapped(cells, [](const CellJobs& cell) { return group_row({cell.cell.id, cell.jobs}); }));
}

}  // namespace wheelyard::ci::github
