#include "ci/github/steps.hpp"

#include <algorithm>

#include "base/version.hpp"
#include "ci/data/github_install.sh.hpp"
#include "ci/data/github_install_1.sh.hpp"

namespace wheelyard::ci::github {
namespace {

Yaml pinned_action(const char* action, const char* commit, const char* version) {
  return Yaml().set("uses", Yaml(std::string("actions/") + action + "@" + commit).comment(version));
}

// Replaces each reference to a secret but GITHUB_TOKEN. No workflow declares that one, and on a pull request from a
// fork it can only read.
std::string map_secrets(const std::string& text, const std::function<std::string(const std::string&)>& replace) {
  return replace_references(text, "secrets", [&](const std::string& name) {
    return name == "GITHUB_TOKEN" ? "secrets." + name : replace(name);
  });
}

std::string guarded_secret(const std::string& name) {
  return "!" + is_pull_request + " && secrets." + name + " || ''";
}

Yaml user_table(const stack::StringMap& table, const JobContext& job) {
  Yaml mapping;
  for (const auto& [name, value] : table) {
    const auto guard = [](const std::string& secret) { return "(" + guarded_secret(secret) + ")"; };
    mapping.set(name, job.is_called ? value : map_secrets(value, guard));
  }
  return mapping;
}

std::string user_condition(const stack::CiStep& step, const std::string& id, const JobContext& job) {
  std::string condition(trim(step.condition));
  if (step.select.patterns().empty() || job.row.empty()) return condition;
  if (condition.starts_with("${{") && condition.ends_with("}}"))
    condition = trim(condition.substr(3, condition.size() - 5));
  return "contains(" + job.row + ".steps, " + expression_string(id) + ")" +
         (condition.empty() ? "" : " && (" + condition + ")");
}

Yaml user_step(const stack::CiStep& step, const std::string& id, const JobContext& job) {
  Yaml yaml;
  yaml.set_if_any("name", step.name).set_if_any("id", step.id).set_if_any("if", user_condition(step, id, job));
  yaml.set_if_any("uses", step.uses).set_if_any("with", user_table(step.with, job));
  yaml.set_if_any("env", user_table(step.env, job)).set_if_any("shell", step.shell);
  yaml.set_if_any("working-directory", step.working_directory);
  if (step.continue_on_error) yaml.set("continue-on-error", Yaml::boolean(true));
  if (step.timeout_minutes != 0) yaml.set("timeout-minutes", Yaml::number(step.timeout_minutes));
  return yaml.set_if_any("run", step.run);
}

Yaml checkout_step(const Project& project, const JobContext& job) {
  Yaml with = Yaml().set("persist-credentials", Yaml::boolean(false));
  if (project.ci().submodules) with.set("submodules", "recursive");
  const uint64_t depth = project.ci().fetch_depth.value_or(project.needs_history ? 0 : 1);
  if (depth != 1) with.set("fetch-depth", Yaml::number(depth));
  if (depth == 0) with.set("filter", "blob:none");
  Yaml step =
      pinned_action("checkout", "de0fac2e4500dabe0009e67214ff5f5447ce83dd", "v6.0.2").set("with", with.compact());
  if (!project.has_windows || !job.is_called || job.kind == "publish") return step;
  // By default, Git on Windows changes the line ends of patches and sources. They would then differ from what the lock
  // and publishing jobs see.
  return step.set("env",
                  Yaml().set("GIT_CONFIG_PARAMETERS", "'core.autocrlf=false' 'core.eol=lf' 'core.longpaths=true'"));
}

Yaml cache_step(const char* action, const std::string& name, const std::string& path,
                const std::string& restore_keys = {}) {
  const std::string key = name + "@${{ github.event_name }}@${{ github.run_id }}-${{ github.run_attempt }}";
  return pinned_action(action, "8b402f58fbc84540c8b491a91e594a4576fec3d7", "v5.0.2")
      .set("with", Yaml().set("path", path).set("key", key).set_if_any("restore-keys", restore_keys));
}

Yaml download_action(Yaml with) {
  return pinned_action("download-artifact", "37930b1c2abaa49bbe596cd826c3c89aef350131", "v7.0.0")
      .set("with", with.compact());
}

Yaml install_step(const Project& project) {
  const stack::CiSettings& ci = project.ci();
  const std::string_view file = project.layout == 1 ? data::github_install_1_sh : data::github_install_sh;
  const std::string_view default_script = file.substr(file.find('\n') + 1);
  return script_step("Install wheelyard", {},
                     ci.install.empty() ? replace_all(default_script, "@VERSION@", program_version()) : ci.install);
}

bool uses_github_registry(const Project& project, bool pushed) {
  return std::ranges::any_of(project.images, [&](const stack::Image& image) {
    return image.repository.starts_with("ghcr.io/") && (image.push || !pushed);
  });
}

}  // namespace

void add_guarded_secrets(Yaml& variables, const Strings& names) {
  for (const std::string& name : names) variables.set(name, expression(guarded_secret(name)));
}

void add_secrets_of_user_steps(Strings& names, const stack::CiSettings& ci, std::string_view job_kind) {
  const auto collect = [&](const std::string& name) {
    add_unique(names, name);
    return name;
  };
  for (const auto* steps : {&ci.before, &ci.after}) {
    for (const stack::CiStep& step : *steps) {
      if (!contains(step.jobs, job_kind)) continue;
      for (const auto& [name, value] : step.with) map_secrets(value, collect);
      for (const auto& [name, value] : step.env) map_secrets(value, collect);
    }
  }
}

Yaml secret_declarations(const Strings& names) {
  Yaml secrets;
  for (const std::string& name : names) secrets.set(name, Yaml().set("required", Yaml::boolean(false)).compact());
  return secrets;
}

Yaml python_step(const std::string& row, bool with_architecture) {
  Yaml with = Yaml().set("python-version", expression(row + ".python"));
  if (with_architecture) with.set("architecture", expression(row + ".architecture"));
  return pinned_action("setup-python", "a309ff8b426b58ec0e2a45f0f869d46889d02405", "v6.2.0")
      .set("if", row + ".python")
      .set("with", with.compact());
}

Yaml download_lock_step(const Project& project, const std::string& prefix) {
  return download_action(Yaml().set("name", prefix + "@lock").set("path", project.work_path("ci")));
}

Yaml download_step(const std::string& pattern, const std::string& path, bool merge) {
  Yaml with = Yaml().set("pattern", pattern).set("path", path);
  return download_action(merge ? with.set("merge-multiple", Yaml::boolean(true)) : with);
}

Yaml upload_step(const Project& project, const std::string& name, const Strings& paths, const std::string& if_none,
                 const std::string& condition) {
  Yaml with;
  with.set("name", name).set("path", join(paths, "\n") + (paths.size() > 1 ? "\n" : ""));
  with.set("if-no-files-found", if_none).set("include-hidden-files", Yaml::boolean(true));
  // Without this, a job that is run again could not upload its artifact.
  with.set("overwrite", Yaml::boolean(true));
  if (name.ends_with("@wheels")) with.set("compression-level", Yaml::number(0));
  if (project.ci().retention_days != 0) with.set("retention-days", Yaml::number(project.ci().retention_days));
  return pinned_action("upload-artifact", "b7c566a772e6b6bfb58ed0dc250532a479d7789f", "v6.0.0")
      .set_if_any("if", condition)
      .set("with", with);
}

// A run sees the cache entries of its branch, and then those of the default branch. The last run of the same event is
// preferred, so that a nightly is compared with a nightly.
Yaml restore_step(const std::string& name, const std::string& path) {
  return cache_step("cache/restore", name, path, name + "@${{ github.event_name }}@\n" + name + "@\n");
}

Yaml save_step(const std::string& name, const std::string& path) {
  return cache_step("cache/save", name, path);
}

Yaml logs_step(const Project& project, const std::string& name) {
  // always(), because a job that times out counts as cancelled, and its logs are needed most.
  return upload_step(project, name + "@logs",
                     {project.work_path("run.json"), project.work_path("logs"), project.work_path("artifacts")},
                     "ignore", "always()");
}

Yaml script_step(const std::string& name, const Yaml& env, const std::string& script, const std::string& id) {
  return Yaml().set("name", name).set_if_any("id", id).set_if_any("env", env).set("run", script);
}

// The runner signals only the step's own process when a job is cancelled or runs out of time, so that must not be bash.
std::string run_command(const Project& project) {
  return (project.layout == 1 ? "" : "exec ") + project.command("run");
}

Yaml steps_around(const Project& project, const JobContext& job, const std::vector<Yaml>& middle) {
  const stack::CiSettings& ci = project.ci();
  Yaml steps;
  const auto add_user_steps = [&](const char* when, const std::vector<stack::CiStep>& list, bool before_checkout) {
    for (size_t i = 0; i < list.size(); ++i) {
      if (!contains(list[i].jobs, job.kind) || list[i].before_checkout != before_checkout) continue;
      steps.add(user_step(list[i], user_step_id(when, i), job));
    }
  };
  add_user_steps("before", ci.before, true);
  steps.add(checkout_step(project, job));
  add_user_steps("before", ci.before, false);
  steps.add(install_step(project));
  for (const Yaml& step : middle) steps.add(step);
  add_user_steps("after", ci.after, false);
  return steps;
}

Yaml permissions(const Project& project, bool needs_identity_token, bool pushes_images) {
  Yaml granted = Yaml().set("contents", "read");
  if (needs_identity_token) granted.set("id-token", Yaml("write").comment("trusted publishing"));
  if (uses_github_registry(project, pushes_images)) {
    granted.set("packages", Yaml(pushes_images ? "write" : "read").comment("the stack's images"));
  }
  return granted;
}

Yaml start_workflow(const stack::CiSettings& ci, const std::string& name, Yaml triggers) {
  Yaml workflow;
  workflow.spaced().set("name", name).set("on", std::move(triggers)).set("permissions", Yaml::literal("{}"));
  Yaml env;
  // A pull request from a fork gets no variables.
  const std::string fallback = ci.wheelyard_wheels.empty() ? "" : " || " + expression_string(ci.wheelyard_wheels);
  env.set("WHEELYARD_WHEELS", expression("vars.WHEELYARD_WHEELS" + fallback));
  env.set("WHEELYARD_SOURCE", expression("vars.WHEELYARD_SOURCE"));
  if (ci.install.empty()) workflow.set("env", env);
  return workflow.set("defaults", Yaml().set("run", Yaml().set("shell", "bash").compact()));
}

void set_runner_from_row(Yaml& job, const std::string& row) {
  job.set("runs-on", expression(row + ".runner")).set("timeout-minutes", expression(row + ".minutes"));
}

bool has_gate(const stack::CiSettings& ci) {
  return std::ranges::any_of(ci.after, [](const stack::CiStep& step) {
    return !step.continue_on_error && (contains(step.jobs, "build") || contains(step.jobs, "test"));
  });
}

}  // namespace wheelyard::ci::github
