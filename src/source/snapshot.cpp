#include "source/snapshot.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <unordered_set>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/parallel.hpp"

namespace wheelyard::source {
namespace {

using FileKind = os::FileState::Kind;

// A link counts if it may lead to a selected file.
bool is_selected(const ListedFile& file, const PathGlobs* only) {
  return !only || (file.state.kind == FileKind::link ? only->may_select_below(file.name) : only->selects(file.name));
}

char kind_digit(const os::FileState& state) {
  if (state.kind == FileKind::file) return state.is_executable() ? '1' : '0';
  return state.kind == FileKind::link ? '2' : '3';
}

std::error_code copy_content(const fs::path& from, const fs::path& to) {
  std::error_code error;
  if (os::clone_file(from, to)) return error;
  remove_tree(to);
  fs::copy_file(from, to, error);
  return error;
}

Error changed_file_error(const std::string& path) {
  return Error(path + " has changed since the run began, and its snapshot is gone or damaged", "run again");
}

}  // namespace

Snapshot::Snapshot(const fs::path& folder, const std::vector<fs::path>& left_out, const SnapshotStore& store,
                   const PathGlobs* only)
    : listing_(list_folder(folder, left_out, only)), digests_(listing_.files.size()) {
  if (listing_.enclosing) enclosing_.emplace(listing_.enclosing->top);
  for (const std::string& name : listing_.repositories) nested_.emplace(name, fs::canonical(listing_.root / name));

  const std::string purpose = listing_.root.string() + (only ? "\n" + join(only->patterns(), "\n") : "");
  FileDigests known(store, purpose);
  if (store.may_write) {
    contents_ = store.part(purpose) / "contents";
    make_folders(contents_);
  }
  parallel_for(digests_.size(), 0, [&](size_t i) {
    check_interrupt();
    const ListedFile& file = listing_.files[i];
    digests_[i] = file.state.kind == FileKind::file
                      ? known.digest(file.name, file.state, [&] { return keep_content(i); })
                      : sha256_hex(file.from);
  });
  if (known.save()) drop_other_contents();
}

// The digest is taken from the copy, so the two agree even if the file is being written.
std::string Snapshot::keep_content(size_t index) const {
  const std::string& from = listing_.files[index].from;
  if (contents_.empty()) return file_sha256_hex(from);
  const fs::path copy = contents_ / std::to_string(index);
  if (const std::error_code error = copy_content(from, copy)) throw os_error("cannot copy " + from, error);
  std::string digest = file_sha256_hex(copy);
  rename_path(copy, contents_ / digest);
  return digest;
}

void Snapshot::drop_other_contents() const {
  const std::unordered_set<std::string_view> used(digests_.begin(), digests_.end());
  for (const fs::directory_entry& entry : fs::directory_iterator(contents_)) {
    if (!used.contains(entry.path().filename().string())) remove_tree(entry.path());
  }
}

// Indexes hold digests that are made from this one, so neither these lists nor the form of the digest can change.
bool Snapshot::asks_git_for_version(const PathGlobs* only) const {
  static const Strings build_files = {"pyproject.toml", "setup.py",    "setup.cfg",
                                      "CMakeLists.txt", "meson.build", "Makefile"};
  static const Strings git_version_words = {"setuptools_scm", "setuptools-scm", "use_scm_version",    "hatch-vcs",
                                            "versioneer",     "versioningit",   "dynamic-versioning", "git-versioning",
                                            "dunamai",        "\"scm\"",        "git describe",       "\"describe\"",
                                            "'describe'",     "} describe",     "rev-parse"};
  return std::ranges::any_of(listing_.files, [&](const ListedFile& file) {
    const std::string_view name = std::string_view(file.name).substr(file.name.find('/') + 1);
    return contains(build_files, name) && is_selected(file, only) &&
           mentions_any(read(file.name).value_or(""), git_version_words);
  });
}

std::string Snapshot::digest(const PathGlobs* only) const {
  std::string text;
  const auto next_line = [&]() -> std::string& { return text.empty() ? text : text += '\0'; };
  for (size_t i = 0; i < digests_.size(); ++i) {
    const ListedFile& file = listing_.files[i];
    if (!is_selected(file, only)) continue;
    next_line().append({kind_digit(file.state), ' '}).append(digests_[i]).append(" ").append(file.name);
  }
  if (enclosing_ && asks_git_for_version(only)) next_line().append(enclosing_->description());
  return sha256_hex(text);
}

std::string Snapshot::history_digest() const {
  std::string text = enclosing_ ? enclosing_->digest() : "";
  for (const auto& [name, repository] : nested_) text += repository.digest();
  return text.empty() ? "" : sha256_hex(text);
}

std::string Snapshot::commit() const {
  return enclosing_ ? enclosing_->commit() : "";
}

std::optional<std::string> Snapshot::read(const std::string& name) const {
  const auto file = std::ranges::lower_bound(listing_.files, name, {}, &ListedFile::name);
  if (file == listing_.files.end() || file->name != name || file->state.kind != FileKind::file) return std::nullopt;
  const std::string& digest = digests_[file - listing_.files.begin()];
  auto text = contents_.empty() ? std::nullopt : try_read_file(contents_ / digest);
  if (!text || sha256_hex(*text) != digest) text = try_read_file(file->from);
  if (!text || sha256_hex(*text) != digest) throw changed_file_error(file->from);
  return text;
}

Strings Snapshot::outside_links(const PathGlobs* only) const {
  const auto leads_out = [&](const ListedFile& file) {
    return file.state.kind == FileKind::link && fs::path(file.from).is_absolute() && is_selected(file, only);
  };
  return filtered(listing_.files, leads_out, &ListedFile::from);
}

// Each copy is checked, so what a build gets is what the digest says. The original makes up for a damaged store.
void Snapshot::write_file(size_t index, const fs::path& path) const {
  const ListedFile& file = listing_.files[index];
  const auto copies_from = [&](const fs::path& from) {
    const std::error_code error = copy_content(from, path);
    if (error && fs::exists(from)) throw os_error("cannot copy " + file.from, error);
    return !error && file_sha256_hex(path) == digests_[index];
  };
  if ((contents_.empty() || !copies_from(contents_ / digests_[index])) && !copies_from(file.from)) {
    throw changed_file_error(file.from);
  }
  fs::permissions(path, static_cast<fs::perms>(file.state.mode) | fs::perms::owner_write);
  const std::chrono::sys_time<std::chrono::nanoseconds> modified{std::chrono::nanoseconds(file.state.modified)};
  fs::last_write_time(path, fs::file_time_type::clock::from_sys(modified));
}

void Snapshot::write_to(const fs::path& target, const PathGlobs* only) const {
  const fs::path root = root_in(target);
  std::vector<size_t> selected;
  std::set<std::string> folders{""};
  for (size_t i = 0; i < digests_.size(); ++i) {
    const ListedFile& file = listing_.files[i];
    if (!is_selected(file, only)) continue;
    selected.push_back(i);
    folders.insert(file.state.kind == FileKind::folder ? file.name : file.name.substr(0, file.name.rfind('/') + 1));
  }
  for (const std::string& name : folders) make_folders(root / name);
  parallel_for(selected.size(), 0, [&](size_t i) {
    check_interrupt();
    const ListedFile& file = listing_.files[selected[i]];
    if (file.state.kind == FileKind::file) write_file(selected[i], root / file.name);
    std::error_code error;
    if (file.state.kind == FileKind::link) fs::create_symlink(file.from, root / file.name, error);
    if (error) throw os_error("cannot copy " + (listing_.root / file.name).string(), error);
  });

  // What was not copied does not show as changed, unless the user has deleted it.
  const auto copy = [&](const RepositoryState& repository, const fs::path& top) {
    repository.copy_to(top, [&](const std::string& tracked) {
      const std::string name = (top / tracked).lexically_relative(root).generic_string();
      if (listing_.replaced.contains(name)) return true;
      const bool was_deleted = listing_.deleted.contains(name) && (!only || only->selects(name));
      return !was_deleted && os::state_of(top / tracked).kind == FileKind::missing;
    });
  };
  for (const auto& [name, repository] : nested_) {
    if (fs::is_directory(root / name)) copy(repository, root / name);
  }
  if (enclosing_) copy(*enclosing_, target);
}

fs::path Snapshot::root_in(const fs::path& target) const {
  return listing_.enclosing && !listing_.enclosing->prefix.empty() ? target / listing_.enclosing->prefix : target;
}

std::vector<fs::path> Snapshot::repositories_in(const fs::path& target) const {
  auto tops = mapped(listing_.repositories, [&](const std::string& name) { return root_in(target) / name; });
  if (enclosing_) tops.push_back(target);
  return tops;
}

}  // namespace wheelyard::source
