#include "source/folder_listing.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/os/parallel.hpp"
#include "source/git_command.hpp"

namespace wheelyard::source {
namespace {

bool has_entry(const fs::path& folder, const char* name) {
  std::error_code ignored;
  return fs::exists(folder / name, ignored);
}

// With `only`, just the files that it selects, as named with `prefix` before them, and the links that may lead to such.
Strings walk_files(const fs::path& folder, const std::string& prefix = {}, const PathGlobs* only = nullptr) {
  Strings names;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    std::string name = entry->path().lexically_relative(folder).generic_string();
    const bool is_folder = fs::is_directory(entry->symlink_status());
    const bool is_wanted = !only || (is_folder || entry->is_symlink() ? only->may_select_below(prefix + name)
                                                                      : only->selects(prefix + name));
    if (!is_wanted || contains(Strings{".git", ".wheelyard", "__pycache__"}, entry->path().filename().string())) {
      entry.disable_recursion_pending();
    } else if (!is_folder) {
      names.push_back(std::move(name));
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

class Lister {
 public:
  Lister(FolderListing& listing, const std::vector<fs::path>& left_out, const PathGlobs* only)
      : listing_(listing), only_(only) {
    for (const fs::path& path : left_out) {
      std::error_code missing;
      const fs::path real = fs::canonical(path, missing);
      if (missing || is_within(listing.root, real)) continue;
      left_out_.push_back(real.generic_string());
      left_out_.push_back((fs::canonical(path.parent_path()) / path.filename()).generic_string());
    }
  }

  void add_folder(const fs::path& folder, const std::string& prefix, bool in_repository) {
    ancestors_.push_back(folder);
    // An unpacked sdist holds generated files that its .gitignore names, and the build needs those.
    const bool is_sdist = !in_repository && has_entry(folder, "PKG-INFO");
    Strings names = only_ || is_sdist ? walk_files(folder, prefix, only_) : files_not_ignored(folder, in_repository);
    if (!only_) drop_virtual_environments(folder, in_repository, names);
    const std::string start = (folder / "").generic_string();
    std::vector<ListedFile> found(names.size());
    parallel_for(names.size(), names.size() < 1000 ? 1 : 0, [&](size_t i) {
      if (names[i].ends_with('/')) names[i].pop_back();
      std::string path = start + names[i];
      if (is_left_out(path)) return;
      const os::FileState state = os::state_of(path);
      found[i] = {prefix + names[i], state, std::move(path)};
    });
    for (ListedFile& file : found) {
      if (!file.name.empty()) add(std::move(file));
    }
    ancestors_.pop_back();
  }

 private:
  using Kind = os::FileState::Kind;

  bool is_left_out(const std::string& path) const {
    return std::ranges::any_of(left_out_, [&](const std::string& out) {
      return path.starts_with(out) && (path.size() == out.size() || path[out.size()] == '/');
    });
  }

  void add(ListedFile file) {
    if (file.state.kind == Kind::missing) listing_.deleted.insert(file.name);
    if (file.state.kind == Kind::link) return add_link(std::move(file));
    if (file.state.kind == Kind::file) return listing_.files.push_back(std::move(file));
    if (file.state.kind != Kind::folder) return;
    listing_.files.push_back({file.name, file.state});
    const auto inner = only_ ? std::nullopt : enclosing_repository(file.from);
    if (inner && inner->prefix.empty()) listing_.repositories.push_back(file.name);
    const bool is_empty_submodule = inner && !inner->prefix.empty() && is_within(file.from, listing_.root);
    add_folder(file.from, file.name + "/", inner && !is_empty_submodule);
  }

  // A relative link that points out of the source would dangle in the copy, so it is replaced by what it points to.
  void add_link(ListedFile link) {
    const fs::path target = fs::read_symlink(link.from);
    const fs::path in_copy = (fs::path(link.name).parent_path() / target).lexically_normal();
    std::error_code error;
    const fs::path real = fs::canonical(link.from, error);
    if (target.is_absolute() || *in_copy.begin() != ".." || error) {
      return listing_.files.push_back({link.name, link.state, target.string()});
    }
    listing_.replaced.insert(link.name);
    if (std::ranges::any_of(ancestors_, [&](const fs::path& folder) { return is_within(folder, real); })) {
      listing_.files.push_back({link.name, link.state, real.string()});
    } else {
      add({link.name, os::state_of(real), real.string()});
    }
  }

  FolderListing& listing_;
  const PathGlobs* only_;
  Strings left_out_;
  std::vector<fs::path> ancestors_;  // the folders being listed, which a link must not lead back into
};

}  // namespace

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

FolderListing list_folder(const fs::path& folder, const std::vector<fs::path>& left_out, const PathGlobs* only) {
  if (!fs::is_directory(folder)) {
    throw Error("the source folder " + folder.string() + " does not exist", "check `path`");
  }
  FolderListing listing{.root = fs::canonical(folder)};
  if (!only) listing.enclosing = enclosing_repository(listing.root);
  Lister(listing, left_out, only).add_folder(listing.root, "", listing.enclosing.has_value());
  std::vector<ListedFile>& files = listing.files;
  if (!std::ranges::is_sorted(files, {}, &ListedFile::name)) std::ranges::sort(files, {}, &ListedFile::name);
  // During a merge, git lists a file once for each side.
  files.erase(std::ranges::unique(files, {}, &ListedFile::name).begin(), files.end());
  return listing;
}

}  // namespace wheelyard::source
