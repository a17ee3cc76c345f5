// The workflow that is called once for each cell, or group of cells. It holds their chain of build, test and publishing
// jobs.

#include <algorithm>

#include "ci/github/program_steps.hpp"
#include "ci/github/workflows.hpp"

namespace wheelyard::ci::github {
namespace {

std::string cell_artifact(const std::string& rest) {
  return "${{ inputs.artifacts }}@${{ inputs.cell }}@" + rest;
}

std::string stage_flags(const Project& project, const Job& job) {
  const std::string subject = shell_quote(job.subject);
  if (job.stage == Stage::publish) return "--stage publish --publish --destination " + subject;
  if (job.stage == Stage::test) {
    const bool is_only_test = std::ranges::count(project.jobs, Stage::test, &Job::stage) == 1;
    return "--stage test --keep-going" + (is_only_test ? "" : " --test " + subject);
  }
  return std::string("--stage build,check") + (job.makes_conda ? ",conda" : "") +
         (job.runs_tests ? R"("${TESTS:+,test}")" : "") + (job.subject.empty() ? "" : " --package " + subject);
}

// In a group, a cell that fails must not stop the others.
std::string cell_flags(const Project& project, const Job& job) {
  if (!project.service().groups_cells) return R"(--only "$CELL")";
  return std::string(R"(--only "${CELLS:-$CELL}")") + (job.stage == Stage::test ? "" : " ${CELLS:+--keep-going}");
}

// GitHub skips a job when one that it needs was skipped. A cell may lack some jobs, so that default is overridden. A
// group goes on after a failure, and wheelyard then holds back the cells that did not pass.
std::string job_condition(const Project& project, const Job& job, const std::string& row) {
  const bool publishes = job.stage == Stage::publish;
  const bool goes_on = project.service().groups_cells && !(publishes && has_gate(project.ci()));
  const std::string earlier = (goes_on ? "(!failure() || " + row + ".cells)" : "!failure()") + " && !cancelled() && ";
  return (job.needs.empty() ? "" : earlier) + row + (publishes ? " && !" + is_pull_request : "");
}

Yaml job_variables(const Project& project, const PipelineJob& job, const std::string& row) {
  Yaml env = Yaml().set("CELL", expression("inputs.cell"));
  if (project.service().groups_cells) env.set("CELLS", expression(row + ".cells"));
  if (job.runs_tests) env.set("TESTS", expression(row + ".tests"));
  for (const std::string& name : job.secrets) {
    const std::string if_cell_has_it =
        "contains(" + row + ".secrets, " + expression_string(name) + ") && secrets." + name + " || ''";
    const std::string value = contains(job.secrets_of_every_cell, name) ? "secrets." + name : if_cell_has_it;
    // GitHub passes GITHUB_TOKEN to a called workflow by itself, so the caller cannot withhold it.
    env.set(name, expression(name == "GITHUB_TOKEN" ? "!" + is_pull_request + " && (" + value + ") || ''" : value));
  }
  return env;
}

std::vector<Yaml> job_steps(const Project& project, const PipelineJob& job, const std::string& row) {
  std::vector<Yaml> list;
  const std::string handover = project.work_path("handover");
  if (job.stage != Stage::publish && project.ci().setup_python)
    list.push_back(python_step(row, !job.python_architecture.empty()));
  append(list, program_steps(job.programs, row));
  list.push_back(download_lock_step(project, "${{ inputs.artifacts }}"));
  if (!job.needs.empty()) {
    list.push_back(
        download_step(cell_artifact(job.stage == Stage::publish ? "*@{wheels,results}" : "*@wheels"), handover, true));
  }
  const std::string title = job.runs_tests              ? "Build and test"
                            : job.stage == Stage::build ? "Build"
                            : job.stage == Stage::test  ? "Test"
                                                        : "Publish";
  list.push_back(script_step(title, job_variables(project, job, row),
                             run_command(project) + " --lock " + project.quoted_lock_path() + " " +
                                 cell_flags(project, job) + " " + stage_flags(project, job)));
  const std::string hands_over = project.service().groups_cells ? "success() || failure() && " + row + ".cells" : "";
  // Each job uploads only what it made, so that no file comes twice in one download.
  if (job.stage == Stage::build) {
    if (project.layout > 1 && !project.fetched_packages.empty()) {
      list.push_back(
          script_step("Leave out the wheels that later jobs can fetch", {},
                      "for mark in " + shell_quote(handover) + R"(/*/*/fetchable; do rm -f "${mark%/*}"/*.whl; done)")
              .set_if_any("if", hands_over));
    }
    const Strings of_package = {handover + "/locks", handover + "/*/" + job.subject, handover + "/*/skipped"};
    list.push_back(upload_step(project, cell_artifact(job.id + "@wheels"),
                               job.subject.empty() ? Strings{handover} : of_package, "error", hands_over));
  } else if (job.stage == Stage::test) {
    list.push_back(
        upload_step(project, cell_artifact(job.id + "@results"), {handover + "/*/*/test*.json"}, "ignore", hands_over));
  }
  list.push_back(logs_step(project, cell_artifact(job.id)));
  return list;
}

Yaml cell_job(const Project& project, const PipelineJob& job) {
  const std::string row = "fromJSON(inputs.jobs)." + job.id;
  Yaml yaml;
  yaml.set_if_any("needs", Yaml::flow_list(job.needs));
  yaml.set("if", expression(job_condition(project, job, row)));
  set_runner_from_row(yaml, row);
  if (job.may_fail) yaml.set("continue-on-error", expression(row + ".optional"));
  yaml.set_if_any("environment", job.deployment_environment)
      .set("permissions", permissions(project, job.needs_identity_token));
  return yaml.set("steps", steps_around(project, {name_of(job.stage), row, true}, job_steps(project, job, row)));
}

}  // namespace

Strings cell_secrets(const Project& project) {
  Strings names;
  for (const Job& job : project.jobs) {
    for (const std::string& name : job.secrets) add_unique(names, name);
    add_secrets_of_user_steps(names, project.ci(), name_of(job.stage));
  }
  std::erase(names, "GITHUB_TOKEN");
  return names;
}

Yaml cell_workflow(const Project& project) {
  const auto input = [](const char* description) {
    return Yaml().set("description", description).set("type", "string").set("required", Yaml::boolean(true)).compact();
  };
  Yaml inputs;
  inputs.set("cell", input(project.service().groups_cells ? "The cell's id, or the group's name" : "The cell's id"))
      .set("jobs", input("Its jobs, from `wheelyard ci matrix`"));
  inputs.set("artifacts", input("What artifact names start with"));
  const Yaml call = Yaml().set("inputs", inputs).set_if_any("secrets", secret_declarations(cell_secrets(project)));
  Yaml jobs;
  for (const PipelineJob& job : project.jobs) jobs.set(job.id, cell_job(project, job));
  return start_workflow(project.ci(), project.ci().name + " cell", Yaml().set("workflow_call", call))
      .set("jobs", jobs.spaced());
}

}  // namespace wheelyard::ci::github
