#include "ci/github/workflows.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/io/file.hpp"

namespace wheelyard::ci::github {
namespace {

// GitHub ignores a larger file, with no clear message.
constexpr size_t max_workflow_bytes = 512'000;

std::string generated_notice(const Project& project) {
  return "# Written by `wheelyard ci github` from " + project.relative(project.stack.file) + ". Edit that, not this.\n";
}

// The text of each file, by its path in the repository.
std::map<std::string, std::string> workflows_of(const Project& project) {
  std::map<std::string, std::string> files;
  const auto add = [&](const std::string& suffix, const Yaml& workflow) {
    const std::string path = project.workflow_path(suffix);
    files[path] = generated_notice(project) + layout_line(project.layout) + workflow.to_string();
    if (files[path].size() <= max_workflow_bytes) return;
    throw UsageError(path + " would be " + human_size(files[path].size()) + ", and GitHub reads 512 kB",
                     "move long scripts into files, or set ci.job-per-package = false");
  };
  add("", top_workflow(project));
  add("-cell", cell_workflow(project));
  if (!project.images.empty()) add("-images", image_workflow(project));
  return files;
}

}  // namespace

WorkflowChanges workflow_changes(const Project& project) {
  WorkflowChanges changes{workflows_of(project)};
  const fs::path folder = project.repository / ".github/workflows";
  if (!fs::is_directory(folder)) return changes;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.is_regular_file() || entry.path().extension() != ".yml") continue;
    const std::string path = ".github/workflows/" + entry.path().filename().string();
    // Git on Windows checks files out with other line ends.
    const std::string text = replace_all(read_file(entry.path()), "\r\n", "\n");
    const auto wanted = changes.writes.find(path);
    const bool is_generated = text.starts_with(generated_notice(project));
    if (wanted == changes.writes.end()) {
      if (is_generated) changes.removals.push_back(path);
    } else if (!is_generated) {
      throw Error(path + " is there already, and was not written from " + project.relative(project.stack.file),
                  "remove it, or choose another name with ci.name");
    } else if (wanted->second == text) {
      changes.writes.erase(wanted);
    }
  }
  std::ranges::sort(changes.removals);
  return changes;
}

bool has_current_files_of_old_layout(const Project& project) {
  const unsigned layout = committed_layout(project.stack);
  if (layout == newest_layout) return false;
  if (project.ci().groups_by_platform() && !service_for(layout).groups_cells) return false;
  Project old = load_project(project.stack.file, layout);
  if (workflow_changes(old).empty()) return true;
  // The first program that wrote layout 1 never fetched the history.
  old.needs_history = false;
  return workflow_changes(old).empty();
}

void apply_changes(const Project& project, const WorkflowChanges& changes) {
  for (const auto& [path, text] : changes.writes) write_file_atomic(project.repository / path, text);
  for (const std::string& path : changes.removals) remove_tree(project.repository / path);
}

}  // namespace wheelyard::ci::github
