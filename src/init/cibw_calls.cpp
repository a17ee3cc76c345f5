#include "init/cibw_calls.hpp"

#include <algorithm>
#include <set>

#include "base/io/file.hpp"
#include "base/process/process.hpp"
#include "init/cibw_options.hpp"
#include "init/statements.hpp"
#include "init/workflows/expression.hpp"
#include "source/repository.hpp"

namespace wheelyard::init {
namespace {

// A step's run of cibuildwheel. The flags are by name, without dashes, as the action's inputs are.
struct CibwCommand {
  std::map<std::string, std::string> flags;
  fs::path folder;
  WorkflowVariables variables;
};

// The place of cibuildwheel among the words of a command that runs it.
std::optional<size_t> place_of_program(const Strings& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (contains(Strings{"install", "add", "download", "echo", "grep", "which", "-v"}, words[i])) break;
    const bool is_requirement =
        i > 0 && contains(Strings{"--from", "--with", "--spec", "--group", "--extra"}, words[i - 1]);
    if (is_requirement || !matches_any({"cibuildwheel", "cibuildwheel[[@=~<>]*", "*/bin/cibuildwheel"}, words[i]))
      continue;
    const bool is_launched = i == 0 || matches_any({"*python*", "py", "pipx", "uv*", "poetry", "pdm", "pixi", "sudo",
                                                    "time", "then", "else", "do", "$*"},
                                                   words.front());
    if (is_launched) return i;
  }
  return std::nullopt;
}

// Nothing if it builds nothing.
std::optional<std::map<std::string, std::string>> read_cibw_flags(const Strings& words, size_t at) {
  static const Strings with_value = {"platform", "archs", "enable", "only", "output-dir", "config-file"};
  std::map<std::string, std::string> flags;
  for (; at < words.size() && !matches_any({"[<>]*", "[0-9]>*"}, words[at]); ++at) {
    const std::string& word = words[at];
    if (matches_any({"--print-*", "--help", "-h", "--version", "--clean-cache"}, word)) return std::nullopt;
    if (!word.starts_with('-')) flags["package-dir"] = word;
    const size_t equals = word.find('=');
    // argparse also takes the start of a flag's name.
    const auto is_meant = [&](const std::string& name) {
      return word.size() > 2 && ("--" + name).starts_with(word.substr(0, equals));
    };
    const std::string* name = find_first(with_value, is_meant);
    if (name == nullptr || (equals == word.npos && at + 1 == words.size())) continue;
    const std::string value = equals == word.npos ? words[++at] : word.substr(equals + 1);
    flags[*name] = *name == "enable" ? flags[*name] + " " + value : value;
  }
  return flags;
}

// With the step's variables filled in, and `unknown_text` for any other.
std::string filled_word(const script::Word& word, const WorkflowVariables& variables) {
  std::string text;
  for (const script::WordPart& part : word.parts) {
    const bool is_known = part.kind == script::WordPart::Kind::variable && variables.contains(part.text);
    text += part.kind == script::WordPart::Kind::text ? part.text
            : is_known                                ? variables.at(part.text).value
                                                      : std::string(unknown_text);
  }
  return text.size() > 100'000 ? std::string(unknown_text) : text;
}

std::vector<CibwCommand> commands_of_step(const WorkflowStep& step) {
  if (glob_match("*/cibuildwheel@*", step.uses)) return {{step.with, {}, step.variables}};
  std::vector<CibwCommand> commands;
  CibwCommand state{{}, step.folder, step.variables};
  const bool is_certain = !has_control_flow(step.run);
  // PowerShell continues a line with a backquote.
  for (const script::Words& command :
       script::split_commands(replace_all(step.run, " `\n", " "), script::Dialect::posix)) {
    CibwCommand own = state;
    Strings words;
    for (const script::Word& word : command) {
      const auto assignment = word.as_assignment();
      if (words.empty() && contains(Strings{"export", "env", "then", "else"}, word.to_string())) continue;
      if (words.empty() && assignment) {
        own.variables[assignment->first] = {filled_word(assignment->second, own.variables), step.origin, true};
      } else {
        words.push_back(filled_word(word, state.variables));
      }
    }
    if (words.size() == 2 && words.front() == "cd") state.folder /= words.back();
    for (auto& [name, variable] : own.variables) {
      if (!words.empty() || (state.variables.contains(name) && state.variables.at(name).value == variable.value))
        continue;
      if (!is_certain) variable.value = unknown_text;
      state.variables[name] = variable;
    }
    const auto place = place_of_program(words);
    if (const auto flags = place ? read_cibw_flags(words, *place + 1) : std::nullopt) {
      own.flags = *flags;
      commands.push_back(std::move(own));
    }
  }
  return commands;
}

std::string system_of_identifier(const std::string& identifier) {
  for (const char* system : {"linux", "macos", "android", "ios", "pyodide"}) {
    if (mentions_any(identifier, {system})) return system;
  }
  return "windows";
}

class CallReader {
 public:
  CallReader(const InitRequest& request, fs::path top, Notes& notes)
      : request_(request), top_(std::move(top)), notes_(notes) {}

  void add(const WorkflowStep& step, CibwCommand command) {
    std::erase_if(command.flags, [](const auto& flag) { return trim(flag.second).empty(); });
    if (!is_for_project(step.origin, command)) return;
    CibwCall call{.origin = step.origin, .host = step.platform, .runner = step.runner, .variables = command.variables};
    drop_unknown(call, command);
    call.system = value_or(command.flags, "platform", value_or(call.variables, "CIBW_PLATFORM").value);
    if (command.flags.contains("only")) call.system = system_of_identifier(command.flags.at("only"));
    if (call.system.empty() || call.system == "auto")
      call.system = call.host.empty() ? "" : system_of(stack::make_cell("3.12", call.host));
    if (!call.system.empty() && !contains(cibw_systems(), call.system))
      return notes_.add(step.origin, call.system, "wheelyard does not build for iOS, Android or Pyodide");
    if (call.host.empty())
      notes_.add(step.origin, "runs-on", "the runner's system is not known, so check matrix.platform");
    apply_flags(command, call);

    std::string identity = step.origin.to_string() + call.system + join(call.runner, " ");
    for (const auto& [name, variable] : call.variables) identity += "\n" + name + "=" + variable.value;
    if (seen_.insert(identity + call.config_file.value_or("").string()).second) calls.push_back(std::move(call));
  }

  std::vector<CibwCall> calls;

 private:
  // A folder that the repository lacks is taken to be the project's, as checked out elsewhere or as an sdist.
  bool is_for_project(const stack::Origin& origin, const CibwCommand& command) {
    const fs::path folder = (command.folder / value_or(command.flags, "package-dir", ".")).lexically_normal();
    std::error_code ignored;
    if (!fs::is_directory(top_ / folder, ignored) || fs::equivalent(top_ / folder, request_.folder, ignored))
      return true;
    if (top_ == ".")
      notes_.add(origin, "package-dir",
                 "it builds the project in " + folder.generic_string() + ", which is another one");
    return false;
  }

  void drop_unknown(CibwCall& call, CibwCommand& command) {
    constexpr const char* why = "only a run of the workflow can tell its value";
    std::erase_if(command.flags, [&](const auto& flag) {
      const bool matters = contains(Strings{"platform", "archs", "enable", "only", "config-file"}, flag.first);
      if (matters && has_unknown(flag.second)) notes_.add(call.origin, flag.first, why);
      return has_unknown(flag.second);
    });
    std::erase_if(call.variables, [&](const auto& variable) {
      const auto& [name, given] = variable;
      // Their other assignments can still be carried over.
      const bool has_assignments = matches_any({"CIBW_ENVIRONMENT*", "CIBW_TEST_ENVIRONMENT*"}, name) &&
                                   !name.starts_with("CIBW_ENVIRONMENT_PASS") && contains(given.value, '=');
      if (!has_unknown(given.value) || has_assignments) return false;
      if (name.starts_with("CIBW_") && !request_.variables.contains(name))
        notes_.add(given.origin, name, why + std::string("; to carry one over, set it for `wheelyard init --force`"));
      return true;
    });
  }

  void apply_flags(const CibwCommand& command, CibwCall& call) {
    const auto set = [&](const std::string& name, const std::string& value) {
      std::erase_if(call.variables,
                    [&](const auto& other) { return other.first.starts_with(name + "_") && name == "CIBW_ARCHS"; });
      call.variables[name] = {value, call.origin};
    };
    const std::string groups = value_or(call.variables, "CIBW_ENABLE").value;
    if (command.flags.contains("archs")) set("CIBW_ARCHS", command.flags.at("archs"));
    if (command.flags.contains("enable")) set("CIBW_ENABLE", groups + " " + command.flags.at("enable"));
    if (const std::string only = value_or(command.flags, "only"); !only.empty()) {
      set("CIBW_BUILD", only);
      set("CIBW_SKIP", "");
      set("CIBW_ARCHS", "all");
      set("CIBW_ENABLE", only.starts_with("gp") ? "graalpy" : "pypy pypy-eol");
    }
    if (!command.flags.contains("config-file")) return;
    const std::string written = command.flags.at("config-file");
    const fs::path file = written.starts_with("{package}")
                              ? fs::path(replace_all(written, "{package}", request_.folder.string()))
                              : top_ / command.folder / written;
    std::error_code ignored;
    if (fs::is_regular_file(file, ignored)) {
      call.config_file = fs::proximate(file);
    } else {
      notes_.add(call.origin, "config-file", "the project has no file " + written);
    }
  }

  const InitRequest& request_;
  fs::path top_;
  Notes& notes_;
  std::set<std::string> seen_;
};

// For a workflow that starts cibuildwheel in a way that cannot be followed, such as through a script.
void note_workflow_variables(const std::string& file, const std::string& workflow, const InitRequest& request,
                             Notes& notes) {
  Strings names;
  std::set<std::string> seen;
  for (const std::string& line : split_lines(workflow)) {
    const std::string name(trim(line.substr(0, line.find(':'))));
    if (!name.starts_with("CIBW_") || contains(name, ' ') || request.variables.contains(name)) continue;
    if (seen.insert(name).second) names.push_back(name);
  }
  if (names.empty()) return;
  notes.add({file}, join(names, ", "),
            "set in a workflow in which no step was found to run cibuildwheel; to carry them over, set them for "
            "`wheelyard init --force`");
}

struct WorkflowFile {
  std::string name;
  std::string text;
  WorkflowSteps found;

  bool publishes() const {
    return mentions_any(text, {"pypi-publish", "twine upload", "uv publish"}) ||
           mentions_any(name, {"release", "publish", "deploy"});
  }
};

std::vector<WorkflowFile> read_workflow_files(const fs::path& top, Notes& notes) {
  std::vector<WorkflowFile> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(top / ".github/workflows", ignored)) {
    if (!entry.is_regular_file(ignored) || !matches_any({".yml", ".yaml"}, entry.path().extension().string())) continue;
    WorkflowFile file{".github/workflows/" + entry.path().filename().string(), read_file(entry.path())};
    const bool names_it = mentions_any(file.text, {"cibuildwheel", "CIBW_"});
    if (!names_it && !mentions_any(file.text, {"./.github/", "uses: ./"})) continue;
    try {
      file.found = steps_that_name("cibuildwheel", top, file.name);
    } catch (const Error& error) {
      if (names_it) notes.add({file.name}, "workflow", std::string("it is not read: ") + error.what());
    }
    if (names_it || !file.found.steps.empty()) files.push_back(std::move(file));
  }
  std::ranges::sort(files, {}, [](const WorkflowFile& file) { return std::pair(!file.publishes(), file.name); });
  return files;
}

}  // namespace

CibwWorkflows read_cibw_workflows(const InitRequest& request, Notes& notes) {
  std::error_code ignored;
  const auto repository = fs::exists(".github", ignored) || !find_program("git")
                              ? std::nullopt
                              : source::enclosing_repository(fs::current_path());
  const fs::path top = repository ? repository->top : ".";
  const std::vector<WorkflowFile> files = read_workflow_files(top, notes);
  CibwWorkflows result;
  CallReader reader(request, top, notes);
  for (const WorkflowFile& file : files) {
    if (top == ".") result.text += to_lower(file.text);
    const auto calls_it = [&](const WorkflowFile& other) {
      return &other != &file && other.found.called.contains(file.name) && !other.found.steps.empty();
    };
    if (std::ranges::any_of(files, calls_it)) continue;
    bool runs_it = false;
    for (const WorkflowStep& step : file.found.steps) {
      try {
        for (const CibwCommand& command : commands_of_step(step)) {
          runs_it = true;
          reader.add(step, command);
        }
      } catch (const Error& error) {
        notes.add(step.origin, "run", std::string("it is not read: ") + error.what());
      }
    }
    if (!runs_it && top == ".") note_workflow_variables(file.name, file.text, request, notes);
  }
  result.calls = std::move(reader.calls);
  return result;
}

}  // namespace wheelyard::init
