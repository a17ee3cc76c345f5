#include "ci/github/project.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/io/file.hpp"
#include "base/text/posix_path.hpp"
#include "lock/sources.hpp"

namespace wheelyard::ci::github {
namespace {

Strings hosted_runner(const stack::Cell& cell, const std::string& visual_studio) {
  const bool arm = cell.arch == "aarch64" || cell.arch == "arm64" || cell.arch == "armv7l";
  // Each image has one Visual Studio. That of windows-2025 is 2026.
  const bool needs_2022 = matches_any({"2022", "17", "17.*"}, visual_studio);
  if (cell.system == stack::System::windows)
    return {arm ? "windows-11-arm" : needs_2022 ? "windows-2022" : "windows-2025"};
  if (cell.system == stack::System::macos) return {cell.arch == "x86_64" ? "macos-15-intel" : "macos-15"};
  return {arm ? "ubuntu-24.04-arm" : "ubuntu-24.04"};
}

// A release goes up whole, after all cells. Also, trusted publishing accepts no token from a called workflow, which is
// where the jobs of a cell run.
bool goes_to_pypi(const stack::Destination& destination) {
  return destination.is_pypi();
}

bool is_trusted_pypi(const stack::Destination& destination) {
  return destination.trusted_publishing && destination.is_pypi();
}

fs::path repository_of(const fs::path& folder) {
  std::error_code ignored;
  for (fs::path each = folder; each.has_relative_path(); each = each.parent_path()) {
    if (fs::exists(each / ".git", ignored)) return each;
  }
  return folder;
}

bool asks_for_history(const stack::Stack& stack, const fs::path& repository) {
  lock::Sources sources(stack, {}, {.mode = lock::LookUpOptions::Mode::offline});
  const auto asks = [&](const stack::PackageInCell& package) {
    const stack::Source& source = package.settings->source;
    const fs::path inside = fs::path(source.location).lexically_relative(repository);
    if (inside.empty() || posix::escapes(inside.generic_string())) return false;
    // Which commit of the repository will be built, and what its build asks, is not known yet.
    if (source.kind == stack::Source::Kind::git) return true;
    try {
      return sources.histories().use(package).value_or(lock::GitUse{}).history;
    } catch (const Error&) {
      return false;  // a patch may exist only after a step of [[ci.before]]; the run warns if history is missing
    }
  };
  return std::ranges::any_of(stack.cells, [&](const stack::Cell& cell) {
    const stack::ResolvedCell resolved = stack.resolve(cell);
    return std::ranges::any_of(resolved.packages,
                               [&](const stack::Settings& settings) { return asks({&resolved, &settings}); });
  });
}

}  // namespace

const Service& service_for(unsigned layout) {
  // A job on a self-hosted runner may take five days.
  constexpr uint64_t max_job_minutes = uint64_t{5} * 24 * 60;
  static const Service first = {hosted_runner, is_trusted_pypi, max_job_minutes, false};
  static const Service second = {hosted_runner, goes_to_pypi, max_job_minutes, false};
  static const Service newest = {hosted_runner, goes_to_pypi, max_job_minutes};
  return layout == 1 ? first : layout == 2 ? second : newest;
}

std::string layout_line(unsigned layout) {
  return layout == 1 ? "" : "# Layout " + std::to_string(layout) + "\n";
}

unsigned committed_layout(const stack::Stack& stack) {
  const auto text = try_read_file(repository_of(stack.root) / ".github/workflows" / (stack.ci->name + ".yml"));
  const Strings lines = split_lines(text.value_or(""));
  const bool is_generated = lines.size() > 1 && lines[0].starts_with("# Written by `wheelyard ci github`");
  if (!is_generated) return newest_layout;
  if (!lines[1].starts_with("# Layout ")) return 1;
  for (unsigned layout = 2; layout < newest_layout; ++layout) {
    if (lines[1] + "\n" == layout_line(layout)) return layout;
  }
  return newest_layout;
}

std::string Project::relative(const fs::path& path) const {
  std::string text = path.lexically_relative(repository).generic_string();
  if (posix::escapes(text)) {
    throw UsageError(path.string() + " is outside the repository", "a workflow has only what is checked out");
  }
  if (text.find_first_of("*?[]{}!+#\\\n") != text.npos) {
    throw UsageError("a workflow would read the path '" + text + "' as a pattern",
                     "rename it, without *?[]{}!+# or \\");
  }
  return text;
}

std::string Project::command(const std::string& verb) const {
  const std::string file = relative(stack.file);
  return "wheelyard " + verb + (file == "wheelyard.toml" ? "" : " -f " + shell_quote(file));
}

Project load_project(const fs::path& stack_file, unsigned layout) {
  Project project{load_pipeline(stack_file, service_for(layout)), layout};
  if (project.jobs.empty()) {
    throw UsageError("no cell has anything to build", "see the packages' `enabled` and `source-only`");
  }
  project.repository = repository_of(project.stack.root);
  project.needs_history = asks_for_history(project.stack, project.repository);
  return project;
}

}  // namespace wheelyard::ci::github
