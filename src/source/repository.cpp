#include "source/repository.hpp"

#include "base/error.hpp"
#include "base/io/hash.hpp"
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

}  // namespace

std::optional<EnclosingRepository> enclosing_repository(const fs::path& folder) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  fs::path top = real;
  for (; !fs::exists(top / ".git", error); top = top.parent_path()) {
    if (top == top.parent_path()) return std::nullopt;
  }
  if (!find_program("git") || ask_git(real, {"rev-parse", "--show-toplevel"}) != top.generic_string())
    return std::nullopt;
  if (top == real) return EnclosingRepository{top, {}};
  const fs::path prefix = real.lexically_relative(top);
  if (ask_git(top, {"check-ignore", "--quiet", "--", "./" + prefix.generic_string()})) return std::nullopt;
  // An sdist that was unpacked in a repository is no part of it.
  if (fs::exists(real / "PKG-INFO", error) && ask_git(real, {"ls-files"}).value_or("").empty()) return std::nullopt;
  return EnclosingRepository{top, prefix};
}

RepositoryState::RepositoryState(const fs::path& work_tree)
    : work_tree_(work_tree),
      commit_(ask_git(work_tree, {"rev-parse", "--verify", "HEAD"}).value_or("")),
      refs_(git(work_tree,
                {"for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"})) {
  const auto branch = ask_git(work_tree, {"symbolic-ref", "--quiet", "HEAD"});
  // A commit may be made while this is read, and the copy must be at the one that is in the key.
  const bool is_at_branch =
      branch && (commit_.empty() || refs_.find(commit_ + " " + *branch + "\n") != std::string::npos);
  head_ = (is_at_branch ? "ref: " + *branch : commit_) + "\n";
  const Strings folders = split_lines(git(work_tree, {"rev-parse", "--git-dir", "--git-common-dir"}));
  objects_ = work_tree / folders.at(1) / "objects";
  shallow_ = try_read_file(work_tree / folders.at(1) / "shallow");
  for (const fs::directory_entry& entry : fs::directory_iterator(work_tree / folders.at(0))) {
    const std::string name = entry.path().filename().string();
    if (name != "index" && !name.starts_with("sharedindex.")) continue;
    for_each_piece(InputFile(entry.path()), [&](std::string_view piece) { index_files_[name] += piece; });
    if (name == "index") index_time_ = entry.last_write_time();
  }
}

std::string RepositoryState::description() const {
  if (commit_.empty()) return {};
  return ask_git(work_tree_, {"describe", "--tags", "--long", "--always", "--abbrev=40", commit_}).value_or("");
}

void RepositoryState::write_index(const fs::path& git_folder) const {
  for (const auto& [name, bytes] : index_files_) {
    write_file_atomic(git_folder / name, bytes);
    fs::last_write_time(git_folder / name, index_time_);
  }
}

std::string RepositoryState::digest() const {
  const auto is_tag = [](const std::string& line) { return line.find(" refs/tags/") != std::string::npos; };
  // The index's bytes also hold the times of the files.
  const TempDir scratch;
  write_index(scratch.path());
  Process staged = git_process(work_tree_, {"ls-files", "--stage", "-z"});
  (*staged.variables)["GIT_INDEX_FILE"] = (scratch.path() / "index").string();
  return sha256_hex(commit_ + head_ + join(filtered(split_lines(refs_), is_tag), "\n") + shallow_.value_or("") +
                    run_checked(staged));
}

void RepositoryState::copy_to(const fs::path& copy, const std::function<bool(const std::string&)>& is_hidden) const {
  const fs::path target = copy / ".git";
  init_repository(copy, commit_, false);
  link_objects(objects_, target / "objects");
  if (shallow_) write_file_atomic(target / "shallow", *shallow_);
  write_file_atomic(target / "packed-refs", refs_);
  write_file_atomic(target / "HEAD", head_);
  write_index(target);
  hide_changes(copy, is_hidden);
}

void hide_changes(const fs::path& work_tree, const std::function<bool(const std::string&)>& is_hidden) {
  std::string hidden;
  for (const std::string& name : nul_separated(git(work_tree, {"ls-files", "-z"}))) {
    if (is_hidden(name)) hidden += name + '\0';
  }
  if (hidden.empty()) return;
  // A failure is ignored. It happens in the middle of a merge, and then the copy should show as changed.
  run_process(git_process(work_tree, {"update-index", "-z", "--skip-worktree", "--stdin"}, hidden));
}

}  // namespace wheelyard::source
