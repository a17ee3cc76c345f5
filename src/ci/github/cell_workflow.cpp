// The workflow that is called once per cell.

#include <algorithm>

#include "ci/github/workflows.hpp"

namespace wheelyard::ci {
namespace {

class CellJobWriter {
 public:
  CellJobWriter(const Project& project, const JobShape& shape)
      : project_(project), shape_(shape), job_(shape.job), row_("fromJSON(inputs.jobs)." + job_.id) {}

  Yaml write() const {
    Yaml yaml;
    yaml.set_if_any("needs", Yaml::row(job_.needs));
    // A cell need not have every job, and one that it lacks must not hold up the rest.
    std::string condition = (job_.needs.empty() ? "" : "!failure() && !cancelled() && ") + row_;
    if (job_.kind == "publish") condition += " && !" + is_pull_request;
    yaml.set("if", expression(condition));
    yaml.set("runs-on", expression(row_ + ".runner")).set("timeout-minutes", expression(row_ + ".minutes"));
    if (job_.optional) yaml.set("continue-on-error", expression(row_ + ".optional"));
    yaml.set_if_any("environment", job_.environment).set("permissions", permissions(project_, job_.asks_for_token));
    return yaml.set("steps", steps_around(project_, {job_.kind, row_, true}, steps()));
  }

 private:
  static std::string artifact(const std::string& rest) { return "${{ inputs.artifacts }}@${{ inputs.cell }}@" + rest; }

  std::vector<Yaml> steps() const {
    std::vector<Yaml> list;
    const std::string handover = project_.own("handover");
    if (job_.kind != "publish") list.push_back(python_step(row_, !job_.architecture.empty()));
    list.push_back(download_step("name", "${{ inputs.artifacts }}@lock", project_.own("ci")));
    if (!job_.needs.empty()) {
      list.push_back(download_step("pattern", artifact(job_.kind == "publish" ? "*@{wheels,results}" : "*@wheels"),
                                   handover, true));
    }
    const std::string title = job_.kind == "build" ? "Build" : job_.kind == "test" ? "Test" : "Publish";
    list.push_back(script_step(title, variables(),
                               project_.command("run") + " --lock " + shell_quote(project_.own("ci/wheelyard.lock")) +
                                   " --only \"$CELL\" " + stage_flags()));
    // Each job uploads only what it made, so that no file comes twice in one download.
    if (job_.kind == "build") {
      const Strings of_package = {handover + "/locks", handover + "/*/" + job_.subject, handover + "/*/skipped"};
      list.push_back(upload_step(project_, artifact(job_.id + "@wheels"),
                                 job_.subject.empty() ? Strings{handover} : of_package, "error"));
    } else if (job_.kind == "test") {
      list.push_back(upload_step(project_, artifact(job_.id + "@results"), {handover + "/*/*/test*.json"}, "ignore"));
    }
    list.push_back(logs_step(project_, artifact(job_.id)));
    return list;
  }

  std::string stage_flags() const {
    const std::string subject = shell_quote(job_.subject);
    if (job_.kind == "publish") return "--stage publish --publish --destination " + subject;
    if (job_.kind == "test") {
      const auto is_test = [](const JobShape& each) { return each.job.kind == "test"; };
      return std::ranges::count_if(project_.shape.jobs, is_test) == 1 ? "--stage test --keep-going"
                                                                      : "--stage test --keep-going --test " + subject;
    }
    return std::string("--stage build,check") + (job_.makes_conda ? ",conda" : "") +
           (job_.subject.empty() ? "" : " --package " + subject);
  }

  Yaml variables() const {
    Yaml env = Yaml().set("CELL", expression("inputs.cell"));
    for (const std::string& name : job_.secrets) {
      const std::string gate =
          "contains(" + row_ + ".secrets, " + expression_string(name) + ") && secrets." + name + " || ''";
      const std::string value = contains(shape_.common_secrets, name) ? "secrets." + name : gate;
      // GitHub passes its own token on by itself, so the caller cannot hold it back.
      env.set(name, expression(name == "GITHUB_TOKEN" ? "!" + is_pull_request + " && (" + value + ") || ''" : value));
    }
    return env;
  }

  const Project& project_;
  const JobShape& shape_;
  const Job& job_;
  std::string row_;
};

}  // namespace

Strings cell_secrets(const Project& project) {
  Strings names;
  for (const JobShape& each : project.shape.jobs) {
    for (const std::string& name : each.job.secrets) add_unique(names, name);
    for (const std::string& name : secrets_of_steps(project.ci(), each.job.kind)) add_unique(names, name);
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
  Yaml secrets;
  for (const std::string& name : cell_secrets(project))
    secrets.set(name, Yaml().set("required", Yaml::boolean(false)).compact());
  const Yaml call = Yaml().set("inputs", inputs).set_if_any("secrets", secrets);
  Yaml jobs;
  for (const JobShape& shape : project.shape.jobs) jobs.set(shape.job.id, CellJobWriter(project, shape).write());
  return start_workflow(project.ci(), project.ci().name + " cell", Yaml().set("workflow_call", call))
      .set("jobs", jobs.spaced());
}

}  // namespace wheelyard::ci
