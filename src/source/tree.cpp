#include "source/tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/io/archive.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/interrupt.hpp"
#include "source/git.hpp"
#include "source/git_cache.hpp"
#include "source/git_command.hpp"
#include "source/git_status.hpp"

namespace wheelyard::source {
namespace {

GitSource git_source_of(const Tree& tree) {
  return {.url = tree.location, .commit = tree.commit, .ref = tree.ref, .submodules = tree.submodules};
}

std::shared_ptr<const Snapshot> snapshot_of(const Tree& tree) {
  return tree.snapshot ? tree.snapshot : std::make_shared<Snapshot>(tree.location, tree.left_out);
}

std::string patch_text(const Tree& tree, const fs::path& patch) {
  if (tree.patch_texts.empty()) return read_patch(patch);
  return tree.patch_texts.at(std::ranges::find(tree.patches, patch) - tree.patches.begin());
}

void apply_patch(const Tree& tree, const fs::path& patch, const fs::path& root, const Strings& flags = {}) {
  // Inside a repository, git would read the patch's paths from the repository's top, and skip those outside the current
  // folder. This --git-dir keeps it from finding one.
  Strings arguments = {"--git-dir=/dev/null", "apply", "--whitespace=nowarn"};
  append(arguments, flags);
  const ProcessResult result = run_process(git_process(root, arguments, patch_text(tree, patch)));
  if (result.ok()) return;
  throw Error(
      fmt::format("the patch {} does not apply:\n  {}", patch.string(), join(split_lines(trim(result.err)), "\n  ")),
      "make it anew with `git diff` against this version of the source, or drop it if upstream has the change");
}

std::optional<std::string> read_unpatched(const Tree& tree, const std::string& path, const FetchOptions& options) {
  if (tree.kind == Tree::Kind::git) return read_git_file(git_source_of(tree), path, options);
  if (tree.kind == Tree::Kind::archive)
    return read_archive_member(download(tree.location, tree.sha256, options).path, path);
  // A file that the source leaves out, such as an ignored one, can still be read.
  auto text = tree.snapshot ? tree.snapshot->read(path) : std::nullopt;
  return text ? text : try_read_file(fs::path(tree.location) / path);
}

fs::path place_in(const fs::path& root, const std::string& place_at) {
  const fs::path real_root = fs::canonical(root);
  fs::path inner = fs::path(place_at).lexically_normal();
  if (!inner.has_filename()) inner = inner.parent_path();
  const fs::path place =
      (fs::weakly_canonical((real_root / inner).parent_path()) / inner.filename()).lexically_normal();
  const fs::path relative = place.lexically_relative(real_root);
  if (relative.empty() || relative == "." || *relative.begin() == "..") {
    throw Error(fmt::format("cannot place a source at \"{}\", which is not inside the other source", place_at),
                "give a relative folder, as in third_party/NAME");
  }
  return place;
}

// Returns whether anything is left in the folder.
bool keep_only(const PathGlobs& only, const fs::path& folder, const std::string& prefix) {
  bool has_any = false;
  for (const fs::directory_entry& entry : std::vector(fs::directory_iterator(folder), {})) {
    const std::string name = prefix + entry.path().filename().string();
    if (entry.path().filename() == ".git") continue;
    const bool is_kept = entry.is_symlink()     ? only.may_select_below(name)
                         : entry.is_directory() ? only.may_select_below(name) &&
                                                      (keep_only(only, entry.path(), name + "/") || only.selects(name))
                                                : only.selects(name);
    if (!is_kept) remove_tree(entry.path());
    has_any = has_any || is_kept;
  }
  return has_any;
}

void leave_out_unselected(const PathGlobs& only, const fs::path& top, const fs::path& root) {
  keep_only(only, root, "");
  if (!fs::exists(top / ".git")) return;
  hide_changes(top, [&](const std::string& name) {
    return !only.selects((top / name).lexically_relative(root).generic_string());
  });
}

void patch_and_place(const Tree& tree, const fs::path& folder, const FetchOptions& options);

void write_tree(const Tree& tree, const fs::path& folder, const FetchOptions& options) {
  // A patch may change a file that is then left out.
  const bool selects_first = tree.kind == Tree::Kind::folder && tree.patches.empty() && tree.placed.empty();
  switch (tree.kind) {
    case Tree::Kind::folder:
      snapshot_of(tree)->write_to(folder, tree.only && selects_first ? &*tree.only : nullptr);
      break;
    case Tree::Kind::git:
      check_out(git_source_of(tree), folder, options);
      if (tree.history) add_history(git_source_of(tree), *tree.history, folder, options);
      break;
    case Tree::Kind::archive:
      unpack_archive(download(tree.location, tree.sha256, options).path, folder);
      break;
  }
  if (!tree.patches.empty() || !tree.placed.empty()) patch_and_place(tree, folder, options);
  if (tree.only && !selects_first) leave_out_unselected(*tree.only, folder, source_root(tree, folder));
}

void patch_and_place(const Tree& tree, const fs::path& folder, const FetchOptions& options) {
  const fs::path root = source_root(tree, folder);
  const GitStatus status(folder, mapped(tree.placed, [&](const Tree& in) { return place_in(root, in.place_at); }));
  for (const fs::path& patch : tree.patches) {
    if (options.log != nullptr) options.log->line("Applying " + patch.string());
    apply_patch(tree, patch, root);
  }
  for (const Tree& inner_source : tree.placed) {
    const fs::path place = place_in(root, inner_source.place_at);
    const TempDir staging(folder.parent_path());
    write_tree(inner_source, staging.path() / "source", options);
    remove_tree(place);
    make_folders(place.parent_path());
    rename_path(source_root(inner_source, staging.path() / "source"), place);
  }
  status.hide_later_changes();
}

bool is_unchanged(const fs::path& fresh, const fs::path& old) {
  const fs::file_status fresh_status = fs::symlink_status(fresh);
  const fs::file_status old_status = fs::symlink_status(old);
  if (fresh_status.type() != old_status.type()) return false;
  if (fs::is_symlink(fresh_status)) return fs::read_symlink(fresh) == fs::read_symlink(old);
  return fs::is_regular_file(fresh_status) && fresh_status.permissions() == old_status.permissions() &&
         fs::file_size(fresh) == fs::file_size(old) && file_sha256_hex(fresh) == file_sha256_hex(old);
}

// Makes the source files in `folder` equal to those in `fresh`, by moving the changed ones from there. An unchanged
// file keeps its time, and files that a build made stay. The file `list` records which files belong to the source.
void update_tree(const fs::path& fresh, const fs::path& folder, const fs::path& list) {
  std::set<fs::path> folders;
  std::set<std::string> files;  // a repository counts as one file
  for (fs::recursive_directory_iterator entry(fresh), end; entry != end; ++entry) {
    const fs::path name = entry->path().lexically_relative(fresh);
    if (name.filename() != ".git" && fs::is_directory(entry->symlink_status())) {
      folders.insert(name);
    } else {
      files.insert(name.generic_string());
      entry.disable_recursion_pending();
    }
  }

  make_folders(folder);
  for (const std::string& name : split(try_read_file(list).value_or(""), '\0')) {
    if (name.empty() || files.contains(name) || folders.contains(name)) continue;
    // The build may have replaced a folder by a link. Never delete through such a link.
    const fs::path parent = (fs::canonical(folder) / name).parent_path();
    if (fs::weakly_canonical(parent) == parent) remove_tree(folder / name);
  }
  write_file_atomic(list, join(files, std::string_view("\0", 1)));
  for (const fs::path& name : folders) {
    if (fs::is_directory(fs::symlink_status(folder / name))) continue;
    remove_tree(folder / name);
    make_folders(folder / name);
  }
  for (const std::string& name : files) {
    check_interrupt();
    if (is_unchanged(fresh / name, folder / name)) continue;
    remove_tree(folder / name);
    rename_path(fresh / name, folder / name);
    // The file must be newer than what was built from its earlier content, even if it comes from an older commit.
    if (!fs::is_symlink(folder / name)) fs::last_write_time(folder / name, fs::file_time_type::clock::now());
  }
}

}  // namespace

std::string read_patch(const fs::path& patch) {
  return with_context(
      "patch", [&] { return read_file(patch); }, "check `patches`: paths are relative to the stack file");
}

std::string content_id(const Tree& tree, const std::string& selection) {
  std::string text;
  switch (tree.kind) {
    case Tree::Kind::folder:
      text = "folder " + snapshot_of(tree)->digest(tree.only ? &*tree.only : nullptr);
      break;
    case Tree::Kind::git:
      text = fmt::format("git {} {} {}", tree.commit, tree.submodules, version_tag_of(tree.ref));
      break;
    case Tree::Kind::archive:
      text = "archive " + (tree.sha256.empty() ? file_sha256_hex(local_path_of(tree.location)) : to_lower(tree.sha256));
      break;
  }
  if (!selection.empty()) text = "selection " + selection;
  if (tree.only && (!tree.patches.empty() || !tree.placed.empty()))
    text += "\nonly " + join(tree.only->patterns(), "\n");
  for (const fs::path& patch : tree.patches) text += "\npatch " + sha256_hex(patch_text(tree, patch));
  for (const Tree& inner_source : tree.placed)
    text += fmt::format("\nplaced {} {}", content_id(inner_source), inner_source.place_at);
  return sha256_hex(text);
}

std::string selection_id(const Tree& tree, const FetchOptions& options) {
  Tree plain = tree;
  plain.patches.clear();
  plain.placed.clear();
  plain.only.reset();
  const TempDir scratch(options.cache / "source-files");
  write_tree(plain, scratch.path() / "source", options);
  return Snapshot(scratch.path() / "source", {}, {}, &tree.only.value()).digest();
}

std::string commit_of(const Tree& tree) {
  if (tree.snapshot) return tree.snapshot->commit();
  if (tree.kind != Tree::Kind::folder) return tree.commit;
  if (!enclosing_repository(tree.location)) return {};
  return ask_git(tree.location, {"rev-parse", "--verify", "HEAD"}).value_or("");
}

std::optional<std::string> read_tree_file(const Tree& tree, const std::string& path, const FetchOptions& options) {
  const std::string name = fs::path(path).lexically_normal().generic_string();
  for (const Tree& inner_source : tree.placed) {
    const std::string prefix = (fs::path(inner_source.place_at) / "").lexically_normal().generic_string();
    if (name.starts_with(prefix)) return read_tree_file(inner_source, name.substr(prefix.size()), options);
  }
  std::optional<std::string> content = read_unpatched(tree, name, options);
  if (name.starts_with("../") || name.starts_with('/')) return content;
  for (const fs::path& patch : tree.patches) {
    if (patch_text(tree, patch).find(name) == std::string::npos) continue;
    const TempDir scratch;
    const fs::path file = scratch.path() / name;
    if (content) write_file_atomic(file, *content);
    apply_patch(tree, patch, scratch.path(), {"--include=" + name});
    content = try_read_file(file);
  }
  return content;
}

fs::path materialize(const Tree& tree, const fs::path& folder, Reuse reuse, const FetchOptions& options) {
  // These have fixed names beside the folder, so that the next run removes what a killed one left.
  const fs::path target = fs::absolute(folder);
  const fs::path staging = target.string() + ".new";
  const fs::path list = target.string() + ".files";
  remove_tree(staging);
  make_folders(target.parent_path());
  try {
    write_tree(tree, staging, options);
    if (reuse == Reuse::nothing || !fs::exists(list)) {
      remove_tree(list);
      remove_tree(target);
    }
    if (reuse == Reuse::nothing) {
      rename_path(staging, target);
    } else {
      update_tree(staging, target, list);
    }
  } catch (...) {
    remove_tree(staging);
    throw;
  }
  remove_tree(staging);
  return source_root(tree, target);
}

fs::path source_root(const Tree& tree, const fs::path& folder) {
  if (tree.kind != Tree::Kind::folder) return folder;
  if (tree.snapshot) return tree.snapshot->root_in(folder);
  const auto enclosing = enclosing_repository(tree.location);
  return enclosing && !enclosing->prefix.empty() ? folder / enclosing->prefix : folder;
}

Strings absolute_links_in(const fs::path& folder) {
  Strings links;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename() == ".git") entry.disable_recursion_pending();
    const fs::path target = entry->is_symlink() ? fs::read_symlink(entry->path()) : fs::path();
    if (target.is_absolute()) links.push_back(target.string());
  }
  return links;
}

}  // namespace wheelyard::source
