#include "source/repository_copy.hpp"

#include "base/error.hpp"
#include "source/git_command.hpp"

namespace wheelyard::source {
namespace {

// Uses hard links instead of git's alternates, because a container cannot see the original repository.
void link_objects(const fs::path& from, const fs::path& to) {
  std::error_code ignored;
  for (const fs::directory_entry& group : fs::directory_iterator(from, ignored)) {
    const fs::path name = group.path().filename();
    if (name != "pack" && name.native().size() != 2) continue;
    make_folders(to / name);
    for (const fs::directory_entry& object : fs::directory_iterator(group.path(), ignored)) {
      const fs::path target = to / name / object.path().filename();
      if (object.path().filename().string().starts_with("multi-pack-index")) continue;
      std::error_code error;
      fs::create_hard_link(object.path(), target, error);
      if (error) fs::copy_file(object.path(), target, fs::copy_options::skip_existing, error);
      // An object may vanish because git is repacking at the same time.
      if (error && fs::exists(object.path())) throw os_error("cannot copy " + object.path().string(), error);
    }
  }
  if (!fs::exists(from / "info/alternates")) return;
  for (const std::string& line : split_lines(read_file(from / "info/alternates"))) {
    if (!line.empty() && !line.starts_with('#')) link_objects(from / line, to);
  }
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

}  // namespace

void copy_repository(const fs::path& original, const fs::path& copy, const Strings& replaced) {
  const Strings folders = split_lines(git(original, {"rev-parse", "--git-dir", "--git-common-dir"}));
  const fs::path git_dir = original / folders.at(0);
  const fs::path common_dir = original / folders.at(1);
  const std::string head = ask_git(original, {"rev-parse", "--verify", "HEAD"}).value_or("");
  const fs::path target = copy / ".git";

  init_repository(copy, head, false);
  link_objects(common_dir / "objects", target / "objects");
  if (fs::exists(common_dir / "shallow")) write_file_atomic(target / "shallow", read_file(common_dir / "shallow"));
  write_file_atomic(target / "packed-refs", git(original, {"for-each-ref", "--format=%(objectname) %(refname)",
                                                           "refs/heads", "refs/tags", "refs/remotes"}));
  const auto branch = ask_git(original, {"symbolic-ref", "--quiet", "HEAD"});
  write_file_atomic(target / "HEAD", (branch ? "ref: " + *branch : head) + "\n");
  for (const fs::directory_entry& entry : fs::directory_iterator(git_dir)) {
    const std::string name = entry.path().filename().string();
    if (name != "index" && !name.starts_with("sharedindex.")) continue;
    fs::copy_file(entry.path(), target / name);
    fs::last_write_time(target / name, entry.last_write_time());
  }

  std::string hidden;
  for (const std::string& name : nul_separated(git(copy, {"ls-files", "-z"}))) {
    if (contains(replaced, name) || (!is_present(copy / name) && is_present(original / name))) hidden += name + '\0';
  }
  if (hidden.empty()) return;
  Process hide = git_process(copy, {"update-index", "-z", "--skip-worktree", "--stdin"});
  hide.input = hidden;
  // A failure is ignored. It happens in the middle of a merge, and then the copy should show as changed.
  run_process(hide);
}

}  // namespace wheelyard::source
