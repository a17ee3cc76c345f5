#pragma once

// A folder on this machine as it stood at one moment. Its digest and all its copies show that moment, whatever happens
// to the folder afterwards. The folder itself is never written to.
//
// The content of each file is kept in the store, under its SHA-256. Files go in and out as reflinks where the file
// system has them, and else as copies. A hard link would not do, because editors and builds write in place.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/file_digests.hpp"
#include "source/folder_listing.hpp"

namespace wheelyard::source {

// Where a function takes `only`, null selects everything. Safe to share among threads.
class Snapshot {
 public:
  // See list_folder. If the store may not be written, only digests are kept, and copying a changed file is an error.
  Snapshot(const fs::path& folder, const std::vector<fs::path>& left_out, const SnapshotStore& store = {},
           const PathGlobs* only = nullptr);

  // Of the names, contents and executable bits.
  std::string digest(const PathGlobs* only = nullptr) const;
  // Of the state of its git repositories; empty without any.
  std::string history_digest() const;
  std::string commit() const;
  // Nothing unless the snapshot has a regular file of that name.
  std::optional<std::string> read(const std::string& name) const;
  // The targets of the links that lead out of a copy.
  Strings outside_links(const PathGlobs* only) const;

  // If the folder is in a repository, `target` gets a copy of that, and the files go to the same subfolder of `target`.
  void write_to(const fs::path& target, const PathGlobs* only = nullptr) const;
  fs::path root_in(const fs::path& target) const;
  // The work trees that `write_to` makes.
  std::vector<fs::path> repositories_in(const fs::path& target) const;

 private:
  std::string keep_content(size_t index) const;
  void drop_other_contents() const;
  void write_file(size_t index, const fs::path& path) const;
  bool asks_git_for_version(const PathGlobs* only) const;

  FolderListing listing_;
  Strings digests_;    // of each file's content or link's target
  fs::path contents_;  // empty if they are not kept
  std::optional<RepositoryState> enclosing_;
  std::map<std::string, RepositoryState> nested_;
};

}  // namespace wheelyard::source
