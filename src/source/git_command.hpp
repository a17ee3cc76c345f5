#pragma once

// How this layer runs git: never prompting, and untouched by the hooks and repository variables of its caller.

#include <optional>
#include <string>

#include "base/net/download.hpp"
#include "base/process/process.hpp"

namespace wheelyard::source {

Process git_process(const fs::path& folder, const Strings& arguments);
// Standard output, or an Error.
std::string git(const fs::path& folder, const Strings& arguments, const std::string& input = {});
// Standard output without its final newline, or nothing if git fails.
std::optional<std::string> ask_git(const fs::path& folder, const Strings& arguments);
// The fields of output that -z asked for.
Strings nul_separated(std::string_view output);

// Runs a command that talks to a remote, again while it fails for a reason that may pass.
ProcessResult git_with_retries(const fs::path& folder, const Strings& arguments, const FetchOptions& options);
// What to throw if that failed.
[[noreturn]] void throw_remote_failure(const std::string& url, const ProcessResult& result,
                                       const FetchOptions& options);

// `sample_id` is any object name of the repository, whose length tells the hash function.
void init_repository(const fs::path& folder, std::string_view sample_id, bool bare);

}  // namespace wheelyard::source
