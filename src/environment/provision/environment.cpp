// Running commands in an environment. Its constructor is in preparation.cpp.

#include "environment/provision/environment.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "environment/provision/variables.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::environment {

ProcessResult Environment::run_as(Machine::User user, const Strings& argv, const RunOptions& options) {
  Process process{.argv = argv,
                  .variables = overlay(variables_, options.variables),
                  .folder = options.folder.empty() ? spec_.root : options.folder,
                  .log = &log_,
                  .capture = options.capture,
                  .merge_outputs = options.merge_outputs,
                  .starts_daemon = options.starts_daemon};
  if (user == Machine::User::root && !machine_->is_host()) {
    process.variables = overlay(*process.variables, {{"HOME", "/root"}, {"USER", "root"}, {"LOGNAME", "root"}});
    // Root must not write to the installers' cache, because the user could not remove those files.
    for (const char* name : {"PIP_CACHE_DIR", "UV_CACHE_DIR"}) process.variables->erase(name);
  }
  if (spec_.time_limit.count() > 0) {
    process.time_limit = std::chrono::duration_cast<std::chrono::milliseconds>(start_ + spec_.time_limit -
                                                                               std::chrono::steady_clock::now());
    if (process.time_limit.count() <= 0) return {.exit_code = 1, .timed_out = true};
  }
  return machine_->run(process, user);
}

ProcessResult Environment::run(const Strings& argv, const RunOptions& options) {
  log_.line("$ " + command_line(argv));
  return run_as(Machine::User::caller, argv, options);
}

ProcessResult Environment::run_as(Machine::User user, const ShellCall& call, RunOptions options) {
  options.variables = overlay(options.variables, call.variables);
  return run_as(user, call.argv, options);
}

ProcessResult Environment::run_script(const script::Script& script, const RunOptions& options) {
  for (const auto& [name, value] : script.data) log_.line(fmt::format("$ {}={}", name, value));
  log_.line("$ " + std::string(trim(script.text)));
  return run_as(Machine::User::caller, shells().strict(script), options);
}

void Environment::require(const ProcessResult& result, const std::string& what, const std::string& hint) const {
  if (result.timed_out) {
    throw Error(fmt::format("{} ran past the step's time limit of {} s", what, spec_.time_limit.count()),
                "raise `timeout`, or see in the log where it was stuck");
  }
  if (!result.ok()) throw Error(fmt::format("{} {}", what, result.ending()), hint);
}

int Environment::open_shell(const RunOptions& options, const std::string& prompt, const script::Script& script) {
  const ShellCall call = script.text.empty() ? shells().interactive(script.shell, prompt) : shells().strict(script);
  return machine_->run_interactive({.argv = call.argv,
                                    .variables = overlay(overlay(variables_, options.variables), call.variables),
                                    .folder = options.folder.empty() ? spec_.root : options.folder});
}

std::string Environment::arch() const {
  return packaging::Interpreter{.platform = spec_.platform}.arch();
}

std::optional<std::string> Environment::find_program(const std::string& name) const {
  return find_program_in(*files(), variables_, name);
}

fs::path Environment::site_packages() const {
  if (on_windows) return venv() / "Lib" / "site-packages";
  return venv() / "lib" / python_program_name(python_.name) / "site-packages";
}

Strings Environment::library_paths() const {
  Strings folders;
  for (const std::string& entry : split(value_of(variables_, loader_variable(spec_.platform)), list_separator)) {
    const fs::path folder = on_windows ? replace_all(entry, "\"", "") : entry;
    if (folder.is_absolute() && !contains(spec_.stub_paths, folder)) add_unique(folders, folder.generic_string());
  }
  return folders;
}

std::optional<CompilerCacheStats> Environment::compiler_cache_stats() {
  return compiler_cache_ ? compiler_cache_->stats() : std::nullopt;
}

}  // namespace wheelyard::environment
