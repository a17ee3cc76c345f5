// The workflow that is called once for each cell. It holds the cell's chain of build, test and publishing jobs.

#include <algorithm>

#include "ci/github/workflows.hpp"

namespace wheelyard::ci::github {
namespace {

class CellJobWriter {
 public:
  CellJobWriter(const Project& project, const PipelineJob& job)
      : project_(project), job_(job), row_("fromJSON(inputs.jobs)." + job_.id) {}

  Yaml write() const {
    Yaml yaml;
    yaml.set_if_any("needs", Yaml::flow_list(job_.needs));
    // GitHub skips a job when one that it needs was skipped. A cell may lack some jobs, so that default is overridden.
    std::string condition = (job_.needs.empty() ? "" : "!failure() && !cancelled() && ") + row_;
    if (job_.stage == Stage::publish) condition += " && !" + is_pull_request;
    yaml.set("if", expression(condition));
    set_runner_from_row(yaml, row_);
    if (job_.may_fail) yaml.set("continue-on-error", expression(row_ + ".optional"));
    yaml.set_if_any("environment", job_.deployment_environment)
        .set("permissions", permissions(project_, job_.needs_identity_token));
    return yaml.set("steps", steps_around(project_, {name_of(job_.stage), row_, true}, steps()));
  }

 private:
  static std::string artifact(const std::string& rest) { return "${{ inputs.artifacts }}@${{ inputs.cell }}@" + rest; }

  std::vector<Yaml> steps() const {
    std::vector<Yaml> list;
    const std::string handover = project_.work_path("handover");
    if (job_.stage != Stage::publish) list.push_back(python_step(row_, !job_.python_architecture.empty()));
    list.push_back(download_lock_step(project_, "${{ inputs.artifacts }}"));
    if (!job_.needs.empty()) {
      list.push_back(
          download_step(artifact(job_.stage == Stage::publish ? "*@{wheels,results}" : "*@wheels"), handover, true));
    }
    const std::string title = job_.stage == Stage::build ? "Build" : job_.stage == Stage::test ? "Test" : "Publish";
    list.push_back(script_step(
        title, variables(),
        project_.command("run") + " --lock " + project_.quoted_lock_path() + " --only \"$CELL\" " + stage_flags()));
    // Each job uploads only what it made, so that no file comes twice in one download.
    if (job_.stage == Stage::build) {
      const Strings of_package = {handover + "/locks", handover + "/*/" + job_.subject, handover + "/*/skipped"};
      list.push_back(upload_step(project_, artifact(job_.id + "@wheels"),
                                 job_.subject.empty() ? Strings{handover} : of_package, "error"));
    } else if (job_.stage == Stage::test) {
      list.push_back(upload_step(project_, artifact(job_.id + "@results"), {handover + "/*/*/test*.json"}, "ignore"));
    }
    list.push_back(logs_step(project_, artifact(job_.id)));
    return list;
  }

  std::string stage_flags() const {
    const std::string subject = shell_quote(job_.subject);
    if (job_.stage == Stage::publish) return "--stage publish --publish --destination " + subject;
    if (job_.stage == Stage::test) {
      const bool is_only_test = std::ranges::count(project_.jobs, Stage::test, &Job::stage) == 1;
      return "--stage test --keep-going" + (is_only_test ? "" : " --test " + subject);
    }
    return std::string("--stage build,check") + (job_.makes_conda ? ",conda" : "") +
           (job_.subject.empty() ? "" : " --package " + subject);
  }

  Yaml variables() const {
    Yaml env = Yaml().set("CELL", expression("inputs.cell"));
    for (const std::string& name : job_.secrets) {
      const std::string if_cell_has_it =
          "contains(" + row_ + ".secrets, " + expression_string(name) + ") && secrets." + name + " || ''";
      const std::string value = contains(job_.secrets_of_every_cell, name) ? "secrets." + name : if_cell_has_it;
      // GitHub passes GITHUB_TOKEN to a called workflow by itself, so the caller cannot withhold it.
      env.set(name, expression(name == "GITHUB_TOKEN" ? "!" + is_pull_request + " && (" + value + ") || ''" : value));
    }
    return env;
  }

  const Project& project_;
  const PipelineJob& job_;
  std::string row_;
};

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
  inputs.set("cell", input("The cell's id")).set("jobs", input("Its jobs, from `wheelyard ci matrix`"));
  inputs.set("artifacts", input("What artifact names start with"));
  const Yaml call = Yaml().set("inputs", inputs).set_if_any("secrets", secret_declarations(cell_secrets(project)));
  Yaml jobs;
  for (const PipelineJob& job : project.jobs) jobs.set(job.id, CellJobWriter(project, job).write());
  return start_workflow(project.ci(), project.ci().name + " cell", Yaml().set("workflow_call", call))
      .set("jobs", jobs.spaced());
}

}  // namespace wheelyard::ci::github
