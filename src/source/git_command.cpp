#include "source/git_command.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/net/retry.hpp"

namespace wheelyard::source {
namespace {

Variables git_variables() {
  Variables variables =
      overlay({{"GIT_HTTP_LOW_SPEED_LIMIT", "1"}, {"GIT_HTTP_LOW_SPEED_TIME", "300"}}, current_variables());
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
                           "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_NAMESPACE"}) {
    variables.erase(name);
  }
  // In a repository without file contents, git fetches each object that it misses. If it misses one during a fetch, as
  // it does with a shallow remote, it starts fetches inside each other without end.
  variables["GIT_NO_LAZY_FETCH"] = "1";
  return overlay(variables, {{"LC_ALL", "C"}, {"GIT_TERMINAL_PROMPT", "0"}, {"GIT_OPTIONAL_LOCKS", "0"}});
}

bool is_permanent_failure(const std::string& messages) {
  return mentions_any(messages, {"not our ref", "couldn't find remote ref", "' not found", "Repository not found",
                                 "Authentication failed", "does not appear to be a git repository",
                                 "could not read Username", "Permission denied", "error: 403", "unadvertised object",
                                 "does not support", "dubious ownership", "not allowed", "certificate"});
}

}  // namespace

Process git_process(const fs::path& folder, const Strings& arguments, const std::string& input) {
  static const std::optional<fs::path> program = find_program("git");
  if (!program) throw Error("this source needs git, which is not on PATH", "install git");
  Process process{.argv = {program->string()}, .variables = git_variables(), .folder = folder, .input = input};
  // A source may belong to another user, as in a CI container. Reading it is safe because the two settings through
  // which a repository would run programs here are off.
  for (const char* setting : {"safe.directory=*", "core.fsmonitor=false", "core.hooksPath=/dev/null", "gc.auto=0",
                              "maintenance.auto=false", "core.autocrlf=false", "core.longpaths=true"}) {
    process.argv.insert(process.argv.end(), {"-c", setting});
  }
  append(process.argv, arguments);
  return process;
}

std::string git(const fs::path& folder, const Strings& arguments, const std::string& input) {
  return run_checked(git_process(folder, arguments, input));
}

std::optional<std::string> ask_git(const fs::path& folder, const Strings& arguments) {
  ProcessResult result = run_process(git_process(folder, arguments));
  if (!result.ok()) return std::nullopt;
  if (result.out.ends_with('\n')) result.out.pop_back();
  return std::move(result.out);
}

Strings nul_separated(std::string_view output) {
  if (output.ends_with('\0')) output.remove_suffix(1);
  return split(output, '\0');
}

ProcessResult git_with_retries(const fs::path& folder, const Strings& arguments, const FetchOptions& options) {
  Process process = git_process(folder, arguments);
  process.log = options.log;
  process.capture = true;
  return run_with_retries(process, "git " + command_line(arguments),
                          {options.retries, std::chrono::milliseconds(500), is_permanent_failure});
}

void throw_remote_failure(const std::string& url, const ProcessResult& result, const FetchOptions& options) {
  const std::string mirrored = options.mirrored(url);
  const std::string mirror = mirrored == url ? "" : fmt::format(" through its mirror {}", mirrored);
  Strings lines = split_lines(trim(result.err));
  std::erase(lines, "");
  lines.resize(std::min<size_t>(lines.size(), 4));
  throw Error(mask_secrets(fmt::format("cannot fetch from {}{}:\n  {}", url, mirror, join(lines, "\n  "))),
              "check the URL and the network, and that git can reach it without asking for a password");
}

void init_repository(const fs::path& folder, std::string_view sample_id, bool bare) {
  make_folders(folder);
  Strings arguments = {"init", "--quiet", "--template="};
  if (bare) arguments.emplace_back("--bare");
  Process process = git_process(folder, arguments);
  process.variables = overlay(*process.variables, {{"GIT_DEFAULT_HASH", sample_id.size() == 64 ? "sha256" : "sha1"},
                                                   {"GIT_DEFAULT_REF_FORMAT", "files"}});
  run_checked(process);
}

}  // namespace wheelyard::source
