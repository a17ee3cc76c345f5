#include "environment/provision/supplies.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "environment/data/describe_python.py.hpp"
#include "environment/provision/environment.hpp"
#include "environment/tools/oldest_system.hpp"
#include "environment/tools/tool_store.hpp"

namespace wheelyard::environment {
namespace {

Python describe_supplied_python(const Tool& tool, const fs::path& program) {
  const Strings facts = split_lines(with_context("the " + tool.request.name() + " does not start", [&] {
    return run_checked({.argv = {program.string(), "-IS", "-c", std::string(data::describe_python_py)},
                        .variables = host_machine()->base_variables()},
                       "`wheelyard run --fresh` installs it again");
  }));
  if (facts.size() != 4 || facts[1] != tool.request.python) {
    throw Error(fmt::format("{} is not Python {}", tool.files.at(0).name, tool.request.python), "make a new lock");
  }
  return {
      .path = program.string(), .name = facts[1], .version = facts[2], .identity = facts[3] + " " + tool.identity()};
}

// The folders that differ from one machine to the next. A compiler may be given their paths with or without links.
std::vector<std::pair<fs::path, std::string>> folders_to_rename(const Spec& spec, const fs::path& compilers,
                                                                const fs::path& python) {
  std::vector<std::pair<fs::path, std::string>> renamed;
  const auto add = [&](const fs::path& folder, const char* name) {
    if (folder == folder.root_path()) return;
    renamed.emplace_back(folder, name);
    if (const fs::path real = fs::weakly_canonical(folder); real != folder) renamed.emplace_back(real, name);
  };
  add(spec.root, "/stack");
  add(fs::absolute(spec.fetch.cache), "/cache");
  add(compilers, "/toolchain");
  if (!python.empty()) add(python, "/python");
  add(spec.scratch.parent_path(), "/build");
  // So that one that lies in another comes after it.
  std::ranges::stable_sort(renamed, {}, [](const auto& folder) { return folder.first.string().size(); });
  return renamed;
}

}  // namespace

Python install_python(const Tool& tool, const FetchOptions& options, bool fresh) {
  return describe_supplied_python(tool, python_in(install_tool(tool, options, fresh)));
}

Supplies::Supplies(const Spec& spec) : spec_(spec) {
  const StepTools& tools = spec.tools;
  if (tools.compilers) toolchain_ = {tools.compilers->request, spec.scratch / "toolchain", tools.is_emulated};
}

void Supplies::add_variables(Variables& variables) const {
  if (!toolchain_) return;
  variables = overlay(variables, toolchain_->variables());
  variables["PATH"] = toolchain_->programs().string() + ":" + value_of(variables, "PATH", "/usr/bin:/bin");
}

bool Supplies::are_installed() const {
  const StepTools& tools = spec_.tools;
  const auto is_there = [&](const std::optional<Tool>& tool) {
    return !tool || is_installed(*tool, spec_.fetch.cache);
  };
  return is_there(tools.python) && is_there(tools.compilers) && (!tools.is_emulated || is_there(tools.oldest_system));
}

fs::path Supplies::prefix_of(const Tool& tool, Log& log) const {
  FetchOptions options = spec_.fetch;
  options.log = &log;
  log.line(fmt::format("Using the {}: {}", tool.request.name(), tool.identity()));
  return install_tool(tool, options, spec_.fresh);
}

void Supplies::install(Log& log) {
  const StepTools& tools = spec_.tools;
  fs::path python_prefix;
  if (tools.is_emulated) emulator_.emplace(tools.oldest_system.value().request.arch(), spec_.scratch / "system");
  if (tools.python) {
    python_prefix = prefix_of(*tools.python, log);
    fs::path program = python_in(python_prefix);
    if (emulator_) {
      const Tool& system = *tools.oldest_system;
      link_oldest_system(system.request, prefix_of(system, log), python_prefix, spec_.scratch / "system");
      program = emulator_->wrap_python(python_prefix, python_program_name(spec_.python), spec_.scratch / "python");
    }
    python_ = describe_supplied_python(*tools.python, program);
  }
  if (!toolchain_) return;
  compilers_ = prefix_of(*tools.compilers, log);
  toolchain_->write_compilers(compilers_, folders_to_rename(spec_, compilers_, python_prefix));
  toolchain_->write_build_system_files(compilers_, spec_.python, python_prefix);
  if (emulator_) emulator_->write_runner(toolchain_->runner());
}

void Supplies::adapt_programs(const fs::path& venv) const {
  if (emulator_) emulator_->wrap_programs(venv);
}

Strings Supplies::library_folders() const {
  return toolchain_ ? toolchain_->library_folders(compilers_) : Strings();
}

std::map<std::string, std::string> Supplies::facts() const {
  std::map<std::string, std::string> facts;
  if (toolchain_) facts["toolchain"] = spec_.tools.toolchain + " with " + spec_.tools.compilers->files.at(0).name;
  if (emulator_) {
    facts["emulator"] = emulator_->description();
    facts["oldest_system"] = describe_oldest_system(spec_.tools.oldest_system->request);
  }
  return facts;
}

Supplies::OldestPython Supplies::python_on_oldest_system(Log& log) const {
  const StepTools& tools = spec_.tools;
  const Tool& system = tools.oldest_system.value();
  const fs::path python_prefix = prefix_of(tools.python ? *tools.python : tools.oldest_python.value(), log);
  const fs::path root = spec_.scratch / "system";
  link_oldest_system(system.request, prefix_of(system, log), python_prefix, root);
  return {environment::python_on_oldest_system(root, python_prefix, spec_.scratch / "oldest"), root / "lib64"};
}

}  // namespace wheelyard::environment
