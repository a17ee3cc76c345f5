#include "ci/github/triggers.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "stack/channel.hpp"

namespace wheelyard::ci::github {
namespace {

constexpr size_t max_inputs = 25;

// An input of the workflow. Its value goes into a variable, which the `flags` of `wheelyard lock` read, so that it is
// never part of the script's text.
struct Input {
  std::string name;
  std::string description;
  Strings choices;
  Strings flags;

  std::string variable() const {
    std::string upper = "INPUT_" + name;
    std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return c == '-' ? '_' : std::toupper(c); });
    return upper;
  }
  // Adds `flag` with the argument `before` + the value. The shell leaves both out if the input is empty.
  void add_flag(const std::string& flag, const std::string& before) {
    flags.push_back("${" + variable() + ":+" + flag + " " + (before.empty() ? "" : shell_quote(before)) + "\"$" +
                    variable() + "\"}");
  }
};

std::string input_name(const std::string& name) {
  return replace_all(to_lower(name), ".", "_");
}

void add_source_inputs(std::vector<Input>& inputs, const Strings& packages) {
  const std::string specs = "REF, URL@REF, pinned or wheel";
  if (inputs.size() + packages.size() > max_inputs) {
    inputs.push_back({"sources",
                      "Other sources, as NAME=SPEC with spaces between. SPEC is " + specs,
                      {},
                      {R"("${sources[@]/#/--source=}")"}});
    return;
  }
  for (const std::string& package : packages) {
    inputs.emplace_back(Input{"source-" + input_name(package), "The source of " + package + ": " + specs})
        .add_flag("--source", package + "=");
  }
}

std::vector<Input> inputs_of(const Project& project) {
  const stack::CiSettings& ci = project.ci();
  std::vector<Input> inputs;
  if (!has_inputs(ci)) {
    if (ci.inputs.empty()) return inputs;
    throw UsageError("ci.inputs are for manual and called runs, and ci.on has neither",
                     "add workflow_dispatch to ci.on");
  }
  Strings channels = {ci.manual_channel};
  for (const std::string& channel : stack::channel_names()) add_unique(channels, channel);
  inputs.push_back({"channel", "The channel", channels});
  inputs.emplace_back(Input{"only", "Only the cells that match, as in cp312-*"}).add_flag("--only", "");
  for (const stack::CiInput& declared : ci.inputs) {
    const std::string description =
        declared.description.empty() ? "Sets " + join(declared.keys, ", ") : declared.description;
    Input& input = inputs.emplace_back(Input{input_name(declared.name), description, declared.choices});
    for (const std::string& key : declared.keys) input.add_flag("--set", key + "=");
  }
  add_source_inputs(inputs, project.fetched_packages);
  if (inputs.size() > max_inputs) throw UsageError("GitHub allows a workflow 25 inputs", "remove some of ci.inputs");
  Strings taken = {Input{"artifacts"}.variable()};
  for (const Input& input : inputs) {
    if (contains(taken, input.variable()) || std::isdigit(static_cast<unsigned char>(input.name[0]))) {
      throw UsageError("an input cannot be called '" + input.name + "'",
                       "start it with a letter; channel, only, artifacts and source-NAME are taken");
    }
    taken.push_back(input.variable());
  }
  return inputs;
}

Yaml input_table(const std::vector<Input>& inputs, bool allows_choices) {
  Yaml table;
  for (const Input& input : inputs) {
    Yaml entry = Yaml().set("description", input.description);
    if (allows_choices && !input.choices.empty()) {
      entry.set("type", "choice").set("options", Yaml::flow_list(input.choices)).set("default", input.choices.front());
    } else {
      entry.set("type", "string");
    }
    table.set(input.name, entry.compact());
  }
  return table;
}

Strings all_secrets(const Project& project) {
  Strings listed;
  for (const Job& job : project.jobs) append(listed, job.secrets);
  for (const stack::Destination& destination : project.stack.destinations) append(listed, destination.secrets);
  Strings names = project.ci().secrets;
  for (const std::string& name : listed) add_unique(names, name);
  for (const char* kind : {"lock", "build", "test", "publish", "report"})
    add_secrets_of_user_steps(names, project.ci(), kind);
  std::erase(names, "GITHUB_TOKEN");
  return names;
}

Yaml call_trigger(const Project& project, const std::vector<Input>& inputs) {
  Yaml prefix = Yaml().set("description", "What artifact names start with. Give each call in a run its own.");
  prefix.set("type", "string");
  const Yaml secrets = secret_declarations(all_secrets(project));
  return Yaml().set("inputs", input_table(inputs, false).set("artifacts", prefix)).set_if_any("secrets", secrets);
}

// A called workflow sees its caller's event, so it needs a case for every event.
std::string channel_expression(const stack::CiSettings& ci) {
  Strings cases;
  if (has_inputs(ci)) cases.emplace_back("inputs.channel");
  const bool is_called = contains(ci.on, "workflow_call");
  const auto add = [&](bool is_listed, const std::string& condition, const std::string& channel) {
    if (is_listed || is_called) cases.push_back(condition + " && " + expression_string(channel));
  };
  add(!ci.schedule.empty(), "github.event_name == 'schedule'", ci.schedule_channel);
  if (ci.pull_request_channel != ci.push_channel)
    add(contains(ci.on, "pull_request"), is_pull_request, ci.pull_request_channel);
  if (ci.manual_channel != ci.push_channel) add(false, "github.event_name == 'workflow_dispatch'", ci.manual_channel);
  add(contains(ci.on, "push") && !ci.tags.empty(), "github.ref_type == 'tag'", ci.tag_channel);
  if (cases.empty()) return ci.push_channel;
  return expression(join(cases, " || ") + " || " + expression_string(ci.push_channel));
}

}  // namespace

bool has_inputs(const stack::CiSettings& ci) {
  return contains(ci.on, "workflow_dispatch") || contains(ci.on, "workflow_call");
}

Yaml triggers(const Project& project) {
  const stack::CiSettings& ci = project.ci();
  const std::vector<Input> inputs = inputs_of(project);
  Strings paths = ci.paths;
  if (!paths.empty()) paths.insert(paths.end(), {project.relative(project.stack.file), project.workflow_path("*")});
  Yaml on;
  if (contains(ci.on, "push")) {
    if (ci.branches.empty() && ci.tags.empty())
      throw UsageError("ci.branches and ci.tags are both empty", "take push out of ci.on");
    on.set("push", Yaml()
                       .set_if_any("branches", Yaml::flow_list(ci.branches))
                       .set_if_any("tags", Yaml::flow_list(ci.tags))
                       .set_if_any("paths", Yaml::flow_list(paths)));
  }
  if (contains(ci.on, "pull_request")) on.set("pull_request", Yaml().set_if_any("paths", Yaml::flow_list(paths)));
  Yaml schedule;
  for (const std::string& time : ci.schedule) schedule.add(Yaml().set("cron", time));
  on.set_if_any("schedule", schedule);
  if (contains(ci.on, "workflow_dispatch"))
    on.set("workflow_dispatch", Yaml().set("inputs", input_table(inputs, true)));
  if (contains(ci.on, "workflow_call")) on.set("workflow_call", call_trigger(project, inputs));
  if (on.empty())
    throw UsageError("nothing would start the workflow", "list an event in ci.on, or a time in ci.schedule");
  return on;
}

Yaml lock_step(const Project& project) {
  const stack::CiSettings& ci = project.ci();
  Yaml env = Yaml().set("CHANNEL", channel_expression(ci));
  std::string script;
  Strings lines = {project.command("lock") + " --channel \"$CHANNEL\" -o " + project.quoted_lock_path()};
  if (!ci.pull_request_lock.empty()) {
    const std::string lock = ci.pull_request_lock == "last-green"
                                 ? ci.pull_request_lock
                                 : project.relative((project.stack.root / ci.pull_request_lock).lexically_normal());
    env.set("BASE_LOCK", expression(is_pull_request + " && " + expression_string(lock) + " || ''"));
    lines.emplace_back(R"(${BASE_LOCK:+--lock "$BASE_LOCK"})");
  }
  for (const Input& input : inputs_of(project)) {
    if (input.flags.empty()) continue;
    env.set(input.variable(), expression("inputs." + input.name));
    if (input.flags.front().starts_with("\"${sources")) script = "read -ra sources <<< \"$INPUT_SOURCES\"\n";
    append(lines, input.flags);
  }
  add_guarded_secrets(env, ci.secrets);
  return script_step("Lock", env, script + join(lines, " \\\n  ") + "\n");
}

std::string artifact_prefix(const stack::CiSettings& ci) {
  return contains(ci.on, "workflow_call") ? expression("inputs.artifacts || " + expression_string(ci.name)) : ci.name;
}

}  // namespace wheelyard::ci::github
