#pragma once

// Runs git so that it never prompts, and so that the user's hooks and GIT_DIR and similar variables have no effect.

#include <optional>
#include <string>

#include "base/net/download.hpp"
#include "base/process/process.hpp"

namespace wheelyard::source {

Process git_process(const fs::path& folder, const Strings& arguments, const std::string& input = {});
// Returns standard output. Throws if git fails.
std::string git(const fs::path& folder, const Strings& arguments, const std::string& input = {});
// Standard output without its final newline, or nothing if git fails.
std::optional<std::string> ask_git(const fs::path& folder, const Strings& arguments);
// The fields of output that -z asked for.
Strings nul_separated(std::string_view output);

// Runs a command that talks to a remote, and retries it after a failure that may be temporary.
ProcessResult git_with_retries(const fs::path& folder, const Strings& arguments, const FetchOptions& options);
// Throws the error for a failure of such a command.
[[noreturn]] void throw_remote_failure(const std::string& url, const ProcessResult& result,
                                       const FetchOptions& options);

// `sample_id` is any object id that the repository is to hold. Its length selects SHA-1 or SHA-256.
void init_repository(const fs::path& folder, std::string_view sample_id, bool bare);

}  // namespace wheelyard::source
