#include "ci/jobs/matrix.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "base/version.hpp"
#include "ci/jobs/expression.hpp"
#include "report/missing_jobs.hpp"

namespace wheelyard::ci {
namespace {

// A matrix is data, in which GitHub evaluates nothing, so the lock job hands over the value of each expression.
// Outside a workflow they stay as written.
Strings evaluated_labels(const Strings& labels) {
  Strings result;
  for (std::string label : labels) {
    for (const std::string& expression : expressions_in(label)) {
      const char* value = std::getenv(expression_variable(expression).c_str());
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
              {"minutes", job.minutes},
              {"optional", job.optional},
              {"python", job.python},
              {"secrets", job.secrets},
              {"steps", job.steps}};
  if (!job.architecture.empty()) row["architecture"] = job.architecture;
  return row;
}

bool is_due(const stack::Stack& stack, const stack::Destination& destination, const ci_host::Trigger& trigger) {
  return !trigger.is_pull_request() && !destination.when.unmet(stack.choices.channel, trigger);
}

std::vector<Job> due_jobs(const stack::Stack& stack, const stack::Cell& cell, const ci_host::Trigger& trigger) {
  std::vector<Job> jobs = jobs_of(stack, stack.resolve(cell));
  for (const stack::Destination& destination : stack.destinations) {
    if (!is_due(stack, destination, trigger))
      std::erase_if(jobs, [&](const Job& job) { return job.id == publish_job_id(destination); });
  }
  return jobs;
}

report::StepRecord step_for(const std::string& cell, const Job& job) {
  report::StepRecord step{.id = report::job_step_id(cell, job.id),
                          .stage = report::named<report::Stage>(job.kind).value(),
                          .cell = cell,
                          .allowed_failure = job.optional};
  (job.kind == "build" ? step.package : step.name) = job.subject;
  for (const std::string& need : job.needs) step.after.push_back(report::job_step_id(cell, need));
  return step;
}

std::string output_line(const std::string& name, const Json& value) {
  return name + "=" + dump_json(value, -1) + "\n";
}

}  // namespace

std::string shard_id(size_t index) {
  return index == 0 ? "cells" : "cells-" + std::to_string(index + 1);
}

std::string cell_matrix(const stack::Stack& stack, const std::vector<stack::Cell>& cells, const Shape& shape,
                        const ci_host::Trigger& trigger) {
  Strings top_level;
  for (const stack::Destination& destination : stack.destinations) {
    if (is_due(stack, destination, trigger) && is_top_level(destination))
      top_level.push_back(publish_job_id(destination));
  }
  const std::string hint = "inputs can narrow what the stack file lists, but the workflow is written from the file";
  std::vector<Json> shards(shape.shards, Json::array());
  size_t count = 0;
  for (const stack::Cell& cell : cells) {
    Json jobs = Json::object();
    for (const Job& job : due_jobs(stack, cell, trigger)) {
      if (shape.find(job.id) == nullptr)
        throw UsageError(cell.id + " needs a job " + job.id + ", which the workflow lacks", hint);
      jobs[job.id] = job_row(job);
    }
    if (!jobs.empty()) shards[count++ % shards.size()].push_back({{"cell", cell.id}, {"jobs", std::move(jobs)}});
  }
  if (shards.front().size() > most_jobs_in_a_matrix) {
    throw UsageError("the workflow has no room for " + count_of(count, "cell"), hint);
  }
  std::string lines;
  for (size_t i = 0; i < shards.size(); ++i) lines += output_line(shard_id(i), shards[i]);
  return lines + output_line("destinations", top_level);
}

report::RunRecord expected_jobs(const stack::Stack& stack, const std::vector<stack::Cell>& cells,
                                const ci_host::Trigger& trigger) {
  report::RunRecord record{.program_version = std::string(program_version()),
                           .stack_file = stack.file.filename().string(),
                           .channel = stack.choices.channel,
                           .started_ms = unix_now() * 1000};
  for (const stack::Cell& cell : cells) {
    const std::vector<Job> jobs = due_jobs(stack, cell, trigger);
    if (!jobs.empty()) record.cells.push_back({cell.id, cell.platform, cell.python, cell.variant});
    for (const Job& job : jobs) record.steps.push_back(step_for(cell.id, job));
  }
  for (const stack::Destination& destination : stack.destinations) {
    if (!is_due(stack, destination, trigger) || !is_top_level(destination)) continue;
    record.steps.push_back(step_for("", {publish_job_id(destination), "publish", destination.name}));
  }
  return record;
}

std::string image_matrix(const stack::Stack& stack, const std::vector<stack::Cell>& cells) {
  std::vector<std::pair<std::string, stack::Image>> covered;
  Json rows = Json::array();
  for (const stack::Cell& cell : cells) {
    if (!cell.is_linux()) continue;
    const stack::ResolvedCell resolved = stack.resolve(cell);
    const size_t before = covered.size();
    for (const stack::Image& image : images_of(resolved)) {
      if (!contains(covered, std::pair(cell.arch, image))) covered.emplace_back(cell.arch, image);
    }
    if (covered.size() == before) continue;
    rows.push_back({{"cell", cell.id}, {"jobs", {{"image", job_row(image_job(stack, resolved))}}}});
  }
  return output_line("cells", rows);
}

}  // namespace wheelyard::ci
