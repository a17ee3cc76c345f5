// The two workflows that events start: the one that runs the stack, and the one that builds its images.

#include <algorithm>

#include "base/error.hpp"
#include "ci/github/matrix.hpp"
#include "ci/github/program_steps.hpp"
#include "ci/github/triggers.hpp"
#include "ci/github/workflows.hpp"
#include "publish/upload/attestations.hpp"

namespace wheelyard::ci::github {
namespace {

Yaml concurrency(const stack::CiSettings& ci, const std::string& name) {
  // GitHub keeps one waiting run per group and drops the others. So each manual run gets a group to itself.
  const std::string group =
      "${{ github.workflow }}-" + name +
      "-${{ github.event_name }}-${{ github.event_name == 'workflow_dispatch' && github.run_id || github.ref }}";
  return Yaml()
      .set("group", group)
      .set("cancel-in-progress",
           ci.cancel_in_progress ? Yaml::boolean(*ci.cancel_in_progress) : Yaml(expression(is_pull_request)));
}

Yaml matrix_strategy(const std::string& output, uint64_t max_parallel) {
  Yaml strategy = Yaml().set("fail-fast", Yaml::boolean(false));
  if (max_parallel != 0) strategy.set("max-parallel", Yaml::number(max_parallel));
  return strategy.set("matrix", Yaml().set("include", expression("fromJSON(" + output + ")")));
}

// A job that belongs to no cell and runs on `ci.runner`, without its steps.
Yaml plain_job(const Project& project, const Strings& needs, const std::string& condition) {
  const Strings& runner = project.ci().runner;
  if (runner.empty()) throw UsageError("ci.runner is empty", "name a label, or leave the key out");
  Yaml job;
  job.set_if_any("needs", Yaml::flow_list(needs));
  if (!condition.empty()) job.set("if", expression(condition));
  job.set("runs-on", runner.size() == 1 ? Yaml(runner.front()) : Yaml::flow_list(runner));
  return job.set("timeout-minutes", Yaml::number(60)).set("permissions", permissions(project));
}

Yaml job_outputs(const Strings& names) {
  Yaml outputs;
  for (const std::string& name : names) outputs.set(name, expression("steps.matrix.outputs." + name));
  return outputs;
}

// Keeps forks from running the workflow. Empty without `ci.owner`.
std::string owner_condition(const stack::CiSettings& ci) {
  return ci.owner.empty() ? "" : "github.repository_owner == " + expression_string(ci.owner);
}

// The variables for the expressions in the runners' labels. Without inputs, each reference to one is an empty string.
Yaml label_variables(const Project& project, bool with_inputs) {
  const auto empty_string = [](const std::string&) { return "''"; };
  Yaml env;
  for (const std::string& label : project.runner_labels) {
    for (const std::string& each : expressions_in(label)) {
      env.set(label_variable(each), with_inputs ? each : replace_references(each, "inputs", empty_string));
    }
  }
  return env;
}

Yaml check_workflows_step(const Project& project) {
  return script_step("Check that the workflows are up to date", {}, project.command("ci github") + " --check");
}

// --lock and --only, for a job that covers all cells. Adds the variable that --only reads to `env`.
std::string whole_run_flags(const Project& project, Yaml& env) {
  const bool has_only = has_inputs(project.ci());
  if (has_only) env.set("ONLY", expression("inputs.only"));
  return " --lock " + project.quoted_lock_path() + (has_only ? R"( ${ONLY:+--only "$ONLY"})" : "");
}

std::string expected_flag(const Project& project) {
  return " --expected " + shell_quote(project.work_path("ci/jobs.json"));
}

// The id of the job that outputs the matrix. GitHub drops an output that holds any line of one of the job's secrets,
// such as the "{" of a key in JSON, so a lock job with secrets passes the matrix on in its artifact.
std::string listing_job_id(const Project& project) {
  Strings secrets = project.ci().secrets;
  add_secrets_of_user_steps(secrets, project.ci(), "lock");
  return secrets.empty() || project.layout == 1 ? "lock" : "list";
}

Yaml listing_outputs(const Project& project) {
  Strings names = shard_ids(project);
  if (std::ranges::any_of(project.stack.destinations, project.service().needs_shared_publish_job))
    names.emplace_back("destinations");
  return job_outputs(names);
}

std::string quoted_matrix_path(const Project& project) {
  return shell_quote(project.work_path("ci/matrix.txt"));
}

// Only uv resolves exactly for a cell of another Python or system, and GitHub's images lack it.
Yaml uv_step() {
  return script_step("Install uv", {}, "command -v uv || pipx install uv==0.13.15 || echo 'pip will resolve'");
}

Yaml lock_job(const Project& project) {
  const bool lists = listing_job_id(project) == "lock";
  Yaml env = label_variables(project, true);
  const std::string script = project.command("ci matrix") + whole_run_flags(project, env) + expected_flag(project) +
                             (lists ? " >> \"$GITHUB_OUTPUT\"" : " > " + quoted_matrix_path(project));
  std::vector<Yaml> steps = {
      check_workflows_step(project), lock_step(project), script_step("List the jobs", env, script, "matrix"),
      upload_step(project, artifact_prefix(project.ci()) + "@lock", {project.work_path("ci")}, "error")};
  if (project.layout > 1) steps.insert(steps.begin() + 1, uv_step());
  const std::vector<Yaml> programs = program_steps_for_lock(project);
  steps.insert(steps.begin(), programs.begin(), programs.end());
  return plain_job(project, {}, owner_condition(project.ci()))
      .set_if_any("outputs", lists ? listing_outputs(project) : Yaml())
      .set("steps", steps_around(project, {"lock"}, steps));
}

Yaml list_job(const Project& project) {
  Yaml steps;
  steps.add(download_lock_step(project, artifact_prefix(project.ci())));
  steps.add(
      script_step("List the jobs", {}, "cat " + quoted_matrix_path(project) + " >> \"$GITHUB_OUTPUT\"", "matrix"));
  return plain_job(project, {"lock"}, {}).set("outputs", listing_outputs(project)).set("steps", steps);
}

Yaml shard_job(const Project& project, const Strings& shards, size_t index) {
  const std::string listing = listing_job_id(project);
  const std::string output = "needs." + listing + ".outputs." + shards[index];
  // `ci.max-parallel` is divided among the shards.
  const uint64_t limit = project.ci().max_parallel;
  const uint64_t extra = index < limit % shards.size() ? 1 : 0;
  const uint64_t share = limit == 0 ? 0 : std::max<uint64_t>(1, limit / shards.size() + extra);
  const bool needs_identity_token = std::ranges::any_of(project.jobs, &Job::needs_identity_token);
  Yaml with;
  with.set("cell", expression("matrix.cell"))
      .set("jobs", expression("toJSON(matrix.jobs)"))
      .set("artifacts", artifact_prefix(project.ci()));
  Yaml secrets;
  add_guarded_secrets(secrets, cell_secrets(project));
  Yaml job;
  job.set("name", expression("matrix.cell")).set("needs", Yaml::flow_list({listing})).set("if", output + " != '[]'");
  job.set("strategy", matrix_strategy(output, share)).set("permissions", permissions(project, needs_identity_token));
  return job.set("uses", "./" + project.workflow_path("-cell")).set("with", with).set_if_any("secrets", secrets);
}

// Wheels only, so that no build script runs in a job that may publish.
Yaml signer_step() {
  return script_step("Install the signer", {},
                     "python3 -m venv \"$RUNNER_TEMP/signer\"\n"
                     "\"$RUNNER_TEMP/signer/bin/pip\" install --only-binary :all: " +
                         publish::signer_requirement + "\necho \"$RUNNER_TEMP/signer/bin\" >> \"$GITHUB_PATH\"\n");
}

Yaml publish_job(const Project& project, const stack::Destination& destination, const Strings& needs) {
  const std::string id = publish_job_id(destination);
  const std::string prefix = artifact_prefix(project.ci());
  Yaml env;
  add_guarded_secrets(env, project.ci().secrets);
  add_guarded_secrets(env, destination.secrets);
  const std::string script = run_command(project) + whole_run_flags(project, env) +
                             " --stage publish --publish --keep-going --destination " + shell_quote(destination.name);
  std::vector<Yaml> steps = {download_lock_step(project, prefix),
                             download_step(prefix + "@*@{wheels,results}", project.work_path("handover"), true),
                             script_step("Publish", env, script), logs_step(project, prefix + "@all@" + id)};
  if (destination.attestations) steps.insert(steps.begin(), signer_step());
  const std::string listing = "needs." + listing_job_id(project);
  // wheelyard cannot see that a gate has failed: the wheels were handed over before it ran.
  const bool is_gated = project.service().groups_cells && has_gate(project.ci());
  const std::string gates = is_gated ? "!contains(needs.*.result, 'failure') && " : "";
  const std::string due = "!cancelled() && " + gates + listing + ".result == 'success' && contains(fromJSON(" +
                          listing + ".outputs.destinations), " + expression_string(id) + ")";
  Yaml job = plain_job(project, needs, due);
  job.set("permissions", permissions(project, destination.trusted_publishing))
      .set_if_any("environment", destination.environment);
  return job.set("steps", steps_around(project, {"publish"}, steps));
}

Yaml report_job(const Project& project, const Strings& needs) {
  const std::string prefix = artifact_prefix(project.ci());
  const std::string page = project.work_path("report.html");
  const std::string last_report = project.work_path("last-report.json");
  const Strings script = {"report=(wheelyard report " + shell_quote(project.work_path("records")) +
                              expected_flag(project) + " ${FAILED:+--workflow-failed})",
                          "kept=" + shell_quote(last_report),
                          R"([[ ! -f $kept ]] || previous=(--previous "$kept"))",
                          R"("${report[@]}" "${previous[@]}" -o )" + shell_quote(page),
                          R"("${report[@]}" "${previous[@]}" --markdown >> "$GITHUB_STEP_SUMMARY")",
                          R"("${report[@]}" --json -o "$kept")"};
  const std::string failed =
      "(contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')) && 'yes' || ''";
  const std::vector<Yaml> steps = {
      download_lock_step(project, prefix),
      download_step(prefix + "@*@logs", project.work_path("records"), false),
      restore_step(prefix + "@record", last_report),
      script_step("Report", Yaml().set("FAILED", expression(failed)), join(script, "\n") + "\n"),
      upload_step(project, prefix + "@report", {page}, "error"),
      save_step(prefix + "@record", last_report)};
  return plain_job(project, needs, "!cancelled() && needs.lock.result == 'success'")
      .set("steps", steps_around(project, {"report"}, steps));
}

Yaml image_triggers(const Project& project) {
  Strings paths = {project.relative(project.stack.file), project.workflow_path("-images")};
  for (const stack::Image& image : project.images) {
    const std::string context = project.relative(image.context);
    add_unique(paths, context == "." ? "**" : context + "/**");
    if (image.dockerfile.parent_path() != image.context) add_unique(paths, project.relative(image.dockerfile));
  }
  const stack::CiSettings& ci = project.ci();
  Yaml on;
  if (!ci.branches.empty())
    on.set("push", Yaml().set("branches", Yaml::flow_list(ci.branches)).set("paths", Yaml::flow_list(paths)));
  if (contains(ci.on, "pull_request")) on.set("pull_request", Yaml().set("paths", Yaml::flow_list(paths)));
  return on.set("workflow_dispatch", {});
}

Yaml image_build_job(const Project& project) {
  const std::string row = "matrix.jobs.image";
  const bool pushes = std::ranges::any_of(project.images, &stack::Image::push);
  Yaml env = Yaml().set("CELL", expression("matrix.cell"));
  if (pushes) env.set("PUSH", expression("!" + is_pull_request + " && 'yes' || ''"));
  add_guarded_secrets(env, project.ci().secrets);
  const std::string script =
      run_command(project) + " --only \"$CELL\" --stage image" + (pushes ? " ${PUSH:+--publish}" : "");
  Yaml job;
  job.set("name", expression("matrix.cell"))
      .set("needs", Yaml::flow_list({"list"}))
      .set("if", "needs.list.outputs.cells != '[]'");
  job.set("strategy", matrix_strategy("needs.list.outputs.cells", project.ci().max_parallel));
  set_runner_from_row(job, row);
  job.set("permissions", permissions(project, false, pushes));
  return job.set("steps", steps_around(project, {"image", row},
                                       {script_step("Build the images", env, script),
                                        logs_step(project, project.ci().name + "@${{ matrix.cell }}@image")}));
}

}  // namespace

Yaml top_workflow(const Project& project) {
  const Strings shards = shard_ids(project);
  Yaml jobs = Yaml().set("lock", lock_job(project));
  Strings builds = {"lock"};
  if (listing_job_id(project) != "lock") jobs.set(builds.emplace_back(listing_job_id(project)), list_job(project));
  for (size_t i = 0; i < shards.size(); ++i) jobs.set(shards[i], shard_job(project, shards, i));
  append(builds, shards);
  Strings everything = builds;
  for (const stack::Destination& destination : project.stack.destinations) {
    if (!project.service().needs_shared_publish_job(destination)) continue;
    everything.push_back(publish_job_id(destination));
    jobs.set(everything.back(), publish_job(project, destination, builds));
  }
  jobs.set("report", report_job(project, everything));
  const stack::CiSettings& ci = project.ci();
  return start_workflow(ci, ci.name, triggers(project))
      .set("concurrency", concurrency(ci, artifact_prefix(ci)))
      .set("jobs", jobs.spaced());
}

Yaml image_workflow(const Project& project) {
  const stack::CiSettings& ci = project.ci();
  const Yaml env = label_variables(project, false);
  const Yaml list_step =
      script_step("List the jobs", env, project.command("ci matrix") + " --images >> \"$GITHUB_OUTPUT\"", "matrix");
  Yaml list = plain_job(project, {}, owner_condition(ci)).set("outputs", job_outputs({"cells"}));
  list.set("steps", steps_around(project, {"lock"}, {check_workflows_step(project), list_step}));
  Yaml jobs = Yaml().set("list", list).set("image", image_build_job(project));
  return start_workflow(ci, ci.name + " images", image_triggers(project))
      .set("concurrency", concurrency(ci, "images"))
      .set("jobs", jobs.spaced());
}

}  // namespace wheelyard::ci::github
