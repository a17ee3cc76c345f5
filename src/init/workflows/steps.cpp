#include "init/workflows/steps.hpp"

#include <algorithm>

#include "base/io/file.hpp"
#include "base/limit.hpp"
#include "base/text/json.hpp"
#include "init/project.hpp"
#include "init/statements.hpp"
#include "init/workflows/expression.hpp"
#include "init/workflows/matrix.hpp"
#include "init/workflows/yaml.hpp"
#include "script/words.hpp"

namespace wheelyard::init {
namespace {

const stack::Node& node_at(const stack::Node& table, std::initializer_list<std::string_view> keys) {
  static const stack::Node none{stack::Node::Kind::other};
  const stack::Node* node = find_node(table, keys);
  return node != nullptr ? *node : none;
}

Json evaluate_node(const stack::Node& node, const Json& contexts) {
  using enum stack::Node::Kind;
  if (node.kind == string)
    return with_context(node.origin.to_string(), [&] { return evaluate_text(node.text, contexts); });
  if (node.kind == boolean) return node.boolean;
  if (node.kind != array && node.kind != table) return json_or_null(node.text);
  Json value = node.kind == array ? Json::array() : Json::object();
  for (const stack::Node& child : node.children) {
    (node.kind == array ? value[value.size()] : value[child.key]) = evaluate_node(child, contexts);
  }
  return value;
}

// A number stays as it is written.
std::string evaluated_text(const stack::Node& node, const Json& contexts) {
  return node.kind == stack::Node::Kind::string ? text_of_value(evaluate_node(node, contexts)) : node.text;
}

Json condition_of(const stack::Node& node, const Json& contexts) {
  const stack::Node& condition = node_at(node, {"if"});
  return with_context(condition.origin.to_string(), [&] { return evaluate_condition(condition.text, contexts); });
}

std::string platform_of_runner(const Strings& labels) {
  const std::string text = to_lower(join(labels, " "));
  if (has_unknown(join(labels, " "))) return {};
  const Strings words = script::split_words(replace_all(replace_all(text, "-", " "), "_", " "));
  const bool is_arm = contains(words, "arm") || mentions_any(text, {"arm64", "aarch64"});
  if (mentions_any(text, {"windows"})) return is_arm ? "win_arm64" : "win_amd64";
  if (mentions_any(text, {"macos"})) {
    const bool is_old = mentions_any(text, {"macos-10", "macos-11", "macos-12", "macos-13"});
    const bool is_intel = is_old || mentions_any(text, {"intel", "-large", "x64", "x86"});
    return is_intel && !is_arm && !contains(words, "xlarge") ? "macosx_x86_64" : "macosx_arm64";
  }
  if (!mentions_any(text, {"ubuntu", "linux"})) return {};
  if (mentions_any(text, {"riscv"})) return "manylinux_riscv64";
  for (const char* arch : {"ppc64le", "s390x"}) {
    if (mentions_any(text, {arch})) return std::string("manylinux_") + arch;
  }
  return is_arm ? "manylinux_aarch64" : "manylinux_x86_64";
}

Json runner_context(const std::string& platform) {
  if (platform.empty()) return unknown_value();
  return {{"os", platform.starts_with("win")      ? "Windows"
                 : platform.starts_with("macosx") ? "macOS"
                                                  : "Linux"},
          {"arch", mentions_any(platform, {"arm64", "aarch64"})  ? Json("ARM64")
                   : mentions_any(platform, {"amd64", "x86_64"}) ? Json("X64")
                                                                 : unknown_value()},
          {"*", true}};
}

// An input without a default is unknown, unless a caller has left it out.
Json inputs_of(const stack::Node& declared, const Json& given, const Json& contexts) {
  Json inputs = Json::object();
  for (const stack::Node& input : declared.children) {
    const stack::Node* value = input.child("default");
    inputs[input.key] = value ? evaluate_node(*value, contexts) : given.is_object() ? Json() : unknown_value();
  }
  if (given.is_object()) inputs.update(given);
  return inputs;
}

// Where a step stands in its job.
struct JobState {
  Json contexts;
  WorkflowStep common;  // what all its steps have
  int depth = 0;        // of local workflows and actions

  void set(const std::string& name, WorkflowVariable variable) {
    contexts["env"][name] = variable.value;
    common.variables[name] = std::move(variable);
  }

  void set_all(const stack::Node& table, bool is_of_step) {
    const auto evaluate = [&](const stack::Node& node) { return evaluated_text(node, contexts); };
    const Strings values = mapped(table.children, evaluate);
    for (size_t i = 0; i < values.size(); ++i)
      set(table.children[i].key, {values[i], table.children[i].origin, is_of_step});
  }

  // For `echo NAME=VALUE >> $GITHUB_ENV`.
  void set_echoed(const std::string& run, const stack::Origin& origin, bool is_certain) {
    // A setting that is written in another way must at least get a note.
    for (size_t at = run.find("CIBW_"); at != run.npos && mentions_any(run, {"GITHUB_ENV"});
         at = run.find("CIBW_", at + 1)) {
      const size_t end = run.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", at);
      const bool is_set = end != run.npos && (run[end] == '=' || run[end] == '<');
      if (is_set) set(run.substr(at, end - at), {std::string(unknown_text), origin});
    }
    for (const std::string& line : split_lines(replace_all(run, "\\\n", " "))) {
      const size_t echo = line.find("echo ");
      const size_t end = std::min(line.rfind(">>"), line.rfind('|'));
      if (echo == line.npos || end == line.npos || end < echo || !mentions_any(line, {"GITHUB_ENV"})) continue;
      const script::Words words = words_of(line.substr(echo + 5, end - echo - 5));
      const auto assignment = words.empty() ? std::nullopt : words.front().as_assignment();
      if (!assignment) continue;
      const bool is_known = is_certain && words.size() == 1 && assignment->second.is_text() && !has_control_flow(run);
      set(assignment->first, {is_known ? assignment->second.to_string() : std::string(unknown_text), origin});
    }
  }
};

class WorkflowWalker {
 public:
  WorkflowWalker(std::string_view word, fs::path top) : word_(word), top_(std::move(top)) {}

  // The events are tried in the order in which they are likely to make a release.
  WorkflowSteps walk(const std::string& file) && {
    const stack::Node& workflow = document(file);
    const stack::Node& triggers = node_at(workflow, {"on"});
    for (const std::string event : {"release", "push", "workflow_dispatch", "schedule", "workflow_call", ""}) {
      if (!event.empty() && !triggers.child(event) && !contains(triggers.strings(), event)) continue;
      const Json name = event.empty() || event == "workflow_call" ? unknown_value() : Json(event);
      Json contexts = {{"github", {{"event_name", name}, {"workspace", "."}, {"*", true}}}, {"env", Json::object()}};
      contexts["inputs"] = inputs_of(node_at(triggers, {event, "inputs"}), Json(), contexts);
      contexts["github"]["event"] = {{"inputs", contexts["inputs"]}, {"*", true}};
      walk_workflow(workflow, {contexts});
      if (!found_.steps.empty()) break;
    }
    return std::move(found_);
  }

 private:
  const stack::Node& document(const std::string& file) {
    if (!documents_.contains(file)) documents_[file] = parse_yaml(read_file(top_ / file), file);
    return documents_.at(file);
  }

  // Null unless `uses` names a file of this repository.
  const stack::Node* local_document(const std::string& uses, int depth) {
    constexpr int deepest = 10;
    if (!uses.starts_with("./")) return nullptr;
    if (depth >= deepest) throw limit_error("workflows call each other more than " + std::to_string(deepest) + " deep");
    for (const char* ending : {"", "/action.yml", "/action.yaml"}) {
      const std::string file = fs::path(uses + ending).lexically_normal().generic_string();
      std::error_code ignored;
      if (file.starts_with("..") || !fs::is_regular_file(top_ / file, ignored)) continue;
      found_.called.insert(file);
      return &document(file);
    }
    return nullptr;
  }

  bool may_lead_to_word(const stack::Node& node) const {
    if (node.text.find(word_) != node.text.npos || (node.key == "uses" && node.text.starts_with("./"))) return true;
    return std::ranges::any_of(node.children, [&](const stack::Node& child) { return may_lead_to_word(child); });
  }

  void count_visit() {
    constexpr size_t most = 20'000;
    if (++visits_ > most) throw limit_error("its jobs have more than " + std::to_string(most) + " steps in all");
  }

  void walk_workflow(const stack::Node& workflow, JobState state) {
    state.set_all(node_at(workflow, {"env"}), false);
    state.common.folder = evaluated_text(node_at(workflow, {"defaults", "run", "working-directory"}), state.contexts);
    for (const stack::Node& job : node_at(workflow, {"jobs"}).children) {
      if (!may_lead_to_word(job) || condition_of(job, state.contexts) == false) continue;
      for (const Json& row : combinations_of(evaluate_node(node_at(job, {"strategy", "matrix"}), state.contexts))) {
        count_visit();
        JobState own = state;
        own.contexts["matrix"] = row;
        walk_job(job, std::move(own));
      }
    }
  }

  void walk_job(const stack::Node& job, JobState state) {
    if (const stack::Node* called = local_document(node_at(job, {"uses"}).text, state.depth)) {
      JobState inner{{{"github", state.contexts["github"]}, {"env", Json::object()}}, {}, state.depth + 1};
      inner.contexts["inputs"] = given_inputs(node_at(*called, {"on", "workflow_call", "inputs"}), job, state);
      return walk_workflow(*called, std::move(inner));
    }
    Json labels = evaluate_node(node_at(job, {"runs-on"}), state.contexts);
    if (labels.is_object()) labels = labels.value("labels", unknown_value());
    for (const Json& label : labels) state.common.runner.push_back(text_of_value(label));
    state.common.platform = platform_of_runner(state.common.runner);
    state.contexts["runner"] = runner_context(state.common.platform);
    state.set_all(node_at(job, {"env"}), false);
    if (const stack::Node* folder = find_node(job, {"defaults", "run", "working-directory"}))
      state.common.folder = evaluated_text(*folder, state.contexts);
    for (const stack::Node& step : node_at(job, {"steps"}).children) walk_step(step, state);
  }

  static Json given_inputs(const stack::Node& declared, const stack::Node& caller, const JobState& state) {
    const Json given = evaluate_node(node_at(caller, {"with"}), state.contexts);
    return inputs_of(declared, given.is_object() ? given : Json::object(), state.contexts);
  }

  void walk_step(const stack::Node& node, JobState& job) {
    count_visit();
    const std::string& written = node_at(node, {"run"}).text;
    const std::string& uses = node_at(node, {"uses"}).text;
    if (!uses.starts_with("./") && !mentions_any(written + uses, {word_, "GITHUB_ENV"})) return;
    JobState state = job;
    state.set_all(node_at(node, {"env"}), true);
    const Json runs = condition_of(node, state.contexts);
    if (runs == false) return;
    if (const stack::Node* action = local_document(uses, state.depth)) {
      state.contexts["inputs"] = given_inputs(node_at(*action, {"inputs"}), node, state);
      state.common.folder.clear();
      ++state.depth;
      for (const stack::Node& step : node_at(*action, {"runs", "steps"}).children) walk_step(step, state);
      for (const auto& [name, variable] : state.common.variables) {
        if (!variable.is_of_step) job.set(name, variable);
      }
      return;
    }
    WorkflowStep step = state.common;
    step.origin = node.origin;
    step.uses = uses;
    step.run = evaluated_text(node_at(node, {"run"}), state.contexts);
    job.set_echoed(step.run, node.origin, runs == true);
    if (!mentions_any(step.run + uses, {word_})) return;
    if (const stack::Node* folder = node.child("working-directory"))
      step.folder = evaluated_text(*folder, state.contexts);
    for (const stack::Node& input : node_at(node, {"with"}).children)
      step.with[input.key] = evaluated_text(input, state.contexts);
    found_.steps.push_back(std::move(step));
  }

  std::string word_;
  fs::path top_;
  std::map<std::string, stack::Node> documents_;
  WorkflowSteps found_;
  size_t visits_ = 0;
};

}  // namespace

WorkflowSteps steps_that_name(std::string_view word, const fs::path& top, const std::string& file) {
  return WorkflowWalker(word, top).walk(file);
}

}  // namespace wheelyard::init
