#include "source/git_status.hpp"

#include <algorithm>

#include "source/git_command.hpp"

namespace wheelyard::source {
namespace {

// Each entry is two letters for the state, a space and the path.
Strings status_entries(const fs::path& top) {
  return nul_separated(git(top, {"--git-dir=.git", "status", "--porcelain", "-z", "--no-renames",
                                 "--untracked-files=normal", "--ignore-submodules=none"}));
}

std::string exclude_line(const std::string& path) {
  std::string line = "/";
  for (const char c : path) {
    if (contains(std::string_view("\\*?[ "), c)) line += '\\';
    line += c == '\n' || c == '\r' ? '?' : c;
  }
  return line + "\n";
}

}  // namespace

GitStatus::GitStatus(const fs::path& folder, const std::vector<fs::path>& to_be_replaced) {
  add(fs::canonical(folder), to_be_replaced);
}

void GitStatus::add(const fs::path& top, const std::vector<fs::path>& to_be_replaced) {
  const auto holds_it = [&](const fs::path& place) { return std::ranges::mismatch(place, top).in1 == place.end(); };
  if (!fs::is_directory(fs::symlink_status(top / ".git")) || std::ranges::any_of(to_be_replaced, holds_it)) return;
  // Each line is "MODE ID STAGE<tab>PATH".
  for (const std::string& line : nul_separated(git(top, {"--git-dir=.git", "ls-files", "--stage", "-z"}))) {
    const fs::path inner = top / line.substr(line.find('\t') + 1);
    if (line.starts_with("160000 ") && !fs::is_symlink(inner)) add(inner, to_be_replaced);
  }
  // git reads every file of a fresh copy. This records the result, so that it does so once. It fails during a merge.
  ask_git(top, {"--git-dir=.git", "update-index", "-q", "--refresh"});
  Repository& repository = repositories_.emplace_back(Repository{.top = top});
  for (const std::string& entry : status_entries(top)) repository.changed.insert(entry.substr(3));
}

void GitStatus::hide_later_changes() const {
  for (const Repository& repository : repositories_) {
    std::string tracked;
    std::string untracked;
    for (const std::string& entry : status_entries(repository.top)) {
      const std::string path = entry.substr(3);
      if (repository.changed.contains(path)) continue;
      if (entry.starts_with("??")) {
        untracked += exclude_line(path);
      } else {
        tracked += path + '\0';
      }
    }
    if (!tracked.empty()) {
      git(repository.top, {"--git-dir=.git", "update-index", "-z", "--assume-unchanged", "--stdin"}, tracked);
    }
    const fs::path excludes = repository.top / ".git" / "info" / "exclude";
    if (!untracked.empty()) write_file_atomic(excludes, try_read_file(excludes).value_or("") + "\n" + untracked);
  }
}

}  // namespace wheelyard::source
