#include "source/folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/parallel.hpp"
#include "source/git_command.hpp"

namespace wheelyard::source {
namespace {

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

bool has_entry(const fs::path& folder, const char* name) {
  std::error_code ignored;
  return fs::exists(folder / name, ignored);
}

Strings walk_files(const fs::path& folder) {
  Strings names;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (contains(Strings{".git", ".wheelyard", "__pycache__"}, entry->path().filename().string())) {
      entry.disable_recursion_pending();
    } else if (!fs::is_directory(entry->symlink_status())) {
      names.push_back(entry->path().lexically_relative(folder).generic_string());
    }
  }
  return names;
}

// The files that git does not ignore. A nested repository appears as a single name.
Strings files_not_ignored(const fs::path& folder, bool in_repository) {
  Strings arguments = {"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=.wheelyard"};
  if (in_repository) return nul_separated(git(folder, arguments));
  if (!find_program("git")) return walk_files(folder);
  // Outside a repository, git still reads the folder's .gitignore files if it is given an empty repository elsewhere.
  const TempDir empty;
  make_folders(empty.path() / "objects");
  make_folders(empty.path() / "refs");
  write_file_atomic(empty.path() / "HEAD", "ref: refs/heads/main\n");
  arguments.insert(arguments.begin(), {"--git-dir", empty.path().string(), "--work-tree", "."});
  arguments.emplace_back("--exclude=__pycache__");
  return nul_separated(git(folder, arguments));
}

// Before Python 3.13, a virtual environment does not tell git to ignore it.
void drop_virtual_environments(const fs::path& folder, bool in_repository, Strings& names) {
  constexpr std::string_view config_file = "/pyvenv.cfg";
  Strings environments;
  for (const std::string& name : names) {
    if (!name.ends_with(config_file)) continue;
    if (in_repository && ask_git(folder, {"ls-files", "--error-unmatch", "--", ":(literal)" + name})) continue;
    const std::string top = name.substr(0, name.size() - config_file.size() + 1);
    if (has_entry(folder / top, "bin/activate") || has_entry(folder / top, "Scripts/activate")) {
      environments.push_back(top);
    }
  }
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::any_of(environments, [&](const std::string& top) { return name.starts_with(top); });
  });
}

class FolderListing {
 public:
  struct Item {
    enum class Kind { file, executable, link, folder };
    Kind kind;
    fs::path from;  // the file to copy, or a link's target

    bool is_file() const { return kind == Kind::file || kind == Kind::executable; }
  };

  FolderListing(const fs::path& folder, const std::vector<fs::path>& left_out) {
    if (!fs::is_directory(folder))
      throw Error("the source folder " + folder.string() + " does not exist", "check `path`");
    root = fs::canonical(folder);
    enclosing = enclosing_repository(root);
    for (const fs::path& path : left_out) {
      std::error_code missing;
      const fs::path real = fs::canonical(path, missing);
      if (missing || is_within(root, real)) continue;
      left_out_.insert(left_out_.end(), {real, fs::canonical(path.parent_path()) / path.filename()});
    }
    add_folder(root, "", enclosing.has_value());
  }

  fs::path root;
  std::optional<EnclosingRepository> enclosing;
  std::map<std::string, Item> items;
  Strings repositories;  // nested git repositories
  Strings replaced;      // links that were replaced by what they point to

 private:
  void add_folder(const fs::path& folder, const std::string& prefix, bool in_repository) {
    ancestors_.push_back(folder);
    // An unpacked sdist holds generated files that its .gitignore names, and the build needs those.
    const bool is_sdist = !in_repository && has_entry(folder, "PKG-INFO");
    Strings names = is_sdist ? walk_files(folder) : files_not_ignored(folder, in_repository);
    drop_virtual_environments(folder, in_repository, names);
    for (std::string name : names) {
      if (name.ends_with('/')) name.pop_back();
      const fs::path path = folder / name;
      if (std::ranges::none_of(left_out_, [&](const fs::path& out) { return is_within(path, out); })) {
        add(path, prefix + name);
      }
    }
    ancestors_.pop_back();
  }

  void add(const fs::path& path, const std::string& name) {
    std::error_code error;
    const fs::file_status status = fs::symlink_status(path, error);
    if (fs::is_symlink(status)) {
      add_link(path, name);
    } else if (fs::is_regular_file(status)) {
      const bool executable = has_executable_bit && (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
      items[name] = {executable ? Item::Kind::executable : Item::Kind::file, path};
    } else if (fs::is_directory(status)) {
      items[name] = {Item::Kind::folder, {}};
      const auto inner = enclosing_repository(path);
      if (inner && inner->prefix.empty()) repositories.push_back(name);
      const bool is_empty_submodule = inner && !inner->prefix.empty() && is_within(path, root);
      add_folder(path, name + "/", inner && !is_empty_submodule);
    }
  }

  // A relative link that points out of the source would dangle in the copy, so it is replaced by what it points to.
  void add_link(const fs::path& path, const std::string& name) {
    const fs::path target = fs::read_symlink(path);
    const fs::path in_copy = (fs::path(name).parent_path() / target).lexically_normal();
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (target.is_absolute() || *in_copy.begin() != ".." || error) {
      items[name] = {Item::Kind::link, target};
      return;
    }
    replaced.push_back(name);
    if (std::ranges::any_of(ancestors_, [&](const fs::path& folder) { return is_within(folder, real); })) {
      items[name] = {Item::Kind::link, real};
    } else {
      add(real, name);
    }
  }

  std::vector<fs::path> left_out_;
  std::vector<fs::path> ancestors_;  // the folders being listed, which a link must not lead back into
};

// Whether the build seems to ask git for its version. Only then does a new commit or tag change the source.
bool asks_git_for_version(const FolderListing& listing) {
  static const Strings build_files = {"pyproject.toml", "setup.py",    "setup.cfg",
                                      "CMakeLists.txt", "meson.build", "Makefile"};
  static const Strings git_version_words = {"setuptools_scm", "setuptools-scm", "use_scm_version",    "hatch-vcs",
                                            "versioneer",     "versioningit",   "dynamic-versioning", "git-versioning",
                                            "dunamai",        "\"scm\"",        "git describe",       "\"describe\"",
                                            "'describe'",     "} describe",     "rev-parse"};
  return std::ranges::any_of(listing.items, [](const auto& named) {
    const auto& [name, item] = named;
    if (!item.is_file() || std::ranges::count(name, '/') > 1) return false;
    if (!contains(build_files, fs::path(name).filename().string())) return false;
    return mentions_any(read_file(item.from), git_version_words);
  });
}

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

// Gives `copy`, which holds files of the work tree `original`, the same history, tags, HEAD and index, so that
// `git describe` works in a build. Files that were not copied, and those in `replaced`, do not show as changed.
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
  // A failure is ignored. It happens in the middle of a merge, and then the copy should show as changed.
  run_process(git_process(copy, {"update-index", "-z", "--skip-worktree", "--stdin"}, hidden));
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
  if (has_entry(real, "PKG-INFO") && ask_git(real, {"ls-files"}).value_or("").empty()) return std::nullopt;
  return EnclosingRepository{top, prefix};
}

std::string folder_digest(const fs::path& folder, const std::vector<fs::path>& left_out) {
  const FolderListing listing(folder, left_out);
  const std::vector<std::pair<std::string, FolderListing::Item>> items(listing.items.begin(), listing.items.end());
  Strings lines(items.size());
  parallel_for(items.size(), 0, [&](size_t i) {
    check_interrupt();
    const auto& [name, item] = items[i];
    const std::string content = item.is_file() ? file_sha256_hex(item.from) : sha256_hex(item.from.string());
    lines[i] = fmt::format("{} {} {}", static_cast<int>(item.kind), content, name);
  });
  if (listing.enclosing && asks_git_for_version(listing)) {
    lines.push_back(ask_git(listing.root, {"describe", "--tags", "--long", "--always", "--abbrev=40"}).value_or(""));
  }
  return sha256_hex(join(lines, std::string_view("\0", 1)));
}

void copy_folder(const fs::path& folder, const std::vector<fs::path>& left_out, const fs::path& target) {
  using Kind = FolderListing::Item::Kind;
  const FolderListing listing(folder, left_out);
  const fs::path root = listing.enclosing ? target / listing.enclosing->prefix : target;
  std::set<fs::path> folders = {root};
  const std::vector<std::pair<std::string, FolderListing::Item>> items(listing.items.begin(), listing.items.end());
  for (const auto& [name, item] : items)
    folders.insert(item.kind == Kind::folder ? root / name : (root / name).parent_path());
  for (const fs::path& path : folders) make_folders(path);
  parallel_for(items.size(), 0, [&](size_t i) {
    check_interrupt();
    const auto& [name, item] = items[i];
    std::error_code error;
    if (item.kind == Kind::link) {
      fs::create_symlink(item.from, root / name, error);
    } else if (item.is_file() && fs::copy_file(item.from, root / name, error)) {
      fs::permissions(root / name, fs::perms::owner_write, fs::perm_options::add);
      fs::last_write_time(root / name, fs::last_write_time(item.from));
    }
    if (error) throw os_error("cannot copy " + item.from.string(), error);
  });

  for (const std::string& name : listing.repositories)
    copy_repository(fs::canonical(listing.root / name), root / name, {});
  if (!listing.enclosing) return;
  const auto from_top = [&](const std::string& name) { return (listing.enclosing->prefix / name).generic_string(); };
  copy_repository(listing.enclosing->top, target, mapped(listing.replaced, from_top));
}

}  // namespace wheelyard::source
