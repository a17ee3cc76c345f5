// Running things in an environment. preparation.cpp makes it ready.

#include "environment/environment.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "environment/compiler_cache.hpp"
#include "environment/variables.hpp"

namespace wheelyard::environment {

Environment::~Environment() = default;

ProcessResult Environment::run_as(Machine::User user, const Strings& argv, const RunOptions& options) {
  Process process{.argv = argv,
                  .variables = overlay(variables_, options.variables),
                  .folder = options.folder.empty() ? spec_.root : options.folder,
                  .log = &log_,
                  .capture = options.capture};
  if (user == Machine::User::root && !machine_->is_host()) {
    process.variables = overlay(*process.variables, {{"HOME", "/root"}, {"USER", "root"}, {"LOGNAME", "root"}});
    // What root cached there, the caller could not remove.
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

Strings Environment::script_command(const std::string& script) const {
  // On the script's first line, so that the shell's messages count lines as the user does.
  if (const auto bash = find_program("bash")) {
    return {*bash, "-c", "set -eo pipefail; shopt -s inherit_errexit 2>/dev/null || :; " + script, "script"};
  }
  // A shell that cannot see into a pipe must not run one.
  const std::string otherwise =
      replace_all(script, "||", "").find('|') == std::string::npos
          ? ":"
          : "echo 'error: this sh lacks pipefail, so a script with a pipe needs bash' >&2; exit 2";
  return {
      "/bin/sh", "-c",
      fmt::format("set -e; if (set -o pipefail) 2>/dev/null; then set -o pipefail; else {}; fi; {}", otherwise, script),
      "script"};
}

ProcessResult Environment::run_script(const std::string& script, const RunOptions& options) {
  log_.line("$ " + std::string(trim(script)));
  return run_as(Machine::User::caller, script_command(script), options);
}

void Environment::require(const ProcessResult& result, const std::string& what, const std::string& hint) const {
  if (result.timed_out) {
    throw Error(fmt::format("{} ran past the step's time limit of {} s", what, spec_.time_limit.count()),
                "raise `timeout`, or see in the log where it was stuck");
  }
  if (!result.ok()) throw Error(fmt::format("{} {}", what, result.ending()), hint);
}

int Environment::open_shell(const RunOptions& options, const std::string& prompt, const std::string& script) {
  Process process{.variables = overlay(variables_, options.variables),
                  .folder = options.folder.empty() ? spec_.root : options.folder};
  if (script.empty()) {
    // The user's start-up files would put other Pythons on PATH.
    const auto bash = find_program("bash");
    process.argv = bash ? Strings{*bash, "--noprofile", "--norc"} : Strings{"/bin/sh"};
    process.variables = overlay(*process.variables, {{"PS1", fmt::format("({}) {}$ ", prompt, bash ? "\\W " : "")}});
  } else {
    process.argv = script_command(script);
  }
  return machine_->run_interactive(process);
}

std::optional<std::string> Environment::find_program(const std::string& name) const {
  return find_program_in(*files(), variables_, name);
}

fs::path Environment::site_packages() const {
  return venv() / "lib" / program_name(python_.name) / "site-packages";
}

Strings Environment::library_paths() const {
  Strings folders;
  for (const std::string& folder : split(value_of(variables_, "LD_LIBRARY_PATH"), ':')) {
    if (folder.starts_with('/') && !contains(spec_.stub_paths, folder)) add_unique(folders, folder);
  }
  return folders;
}

std::optional<CompilerCacheStats> Environment::compiler_cache_stats() {
  return compiler_cache_ ? compiler_cache_->stats() : std::nullopt;
}

}  // namespace wheelyard::environment
