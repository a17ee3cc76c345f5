#pragma once

// A package's source, whether it is a folder, a git commit or an archive, with its patches. Several threads and
// processes may call these functions at once.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/net/download.hpp"
#include "source/git_history.hpp"
#include "source/snapshot.hpp"

namespace wheelyard::source {

// A source whose ref and checksum have already been resolved.
struct Tree {
  enum class Kind { folder, git, archive };

  Kind kind = Kind::folder;
  std::string location;  // a folder, a git URL, or the URL or path of an archive

  std::vector<fs::path> left_out;            // folder: absolute paths to skip, such as wheelyard's own output
  std::shared_ptr<const Snapshot> snapshot;  // folder: if it is null, each call looks at the folder anew
  std::string commit;                        // git: in full; see resolve_ref
  std::string ref;                           // git: what was asked for, if anything
  bool submodules = false;                   // git
  std::string sha256;                        // archive

  std::optional<GitHistory> history;  // git: without it, the checkout has one commit. No part of `content_id`.

  std::vector<fs::path> patches;
  Strings patch_texts;            // those of `patches`, if they have been read already
  std::vector<Tree> placed;       // other sources that go inside this one, after its patches
  std::string place_at;           // of a placed source: the folder of the outer source that it replaces
  std::optional<PathGlobs> only;  // if set, the files that it does not select are left out
};

// A digest of all that `materialize` would write, the same on every machine. It never fetches, so for a git
// source or an archive it takes no account of `only`, unless it is given their `selection_id`.
std::string content_id(const Tree& tree, const std::string& selection = {});
// A digest of the files that `only` selects in a git source or an archive, before any patch. It fetches.
std::string selection_id(const Tree& tree, const FetchOptions& options);
// Throws if a patch cannot be read.
std::string read_patch(const fs::path& patch);

// The commit of a git source, or of the repository that a folder is in; else empty.
std::string commit_of(const Tree& tree);

// Reads one file, with the patches applied, without writing out the whole source. For pin files, version files and
// pyproject.toml.
std::optional<std::string> read_tree_file(const Tree& tree, const std::string& path, const FetchOptions& options);

enum class Reuse {
  nothing,     // `folder` is emptied first
  build_files  // only files that changed are written, and what a build left stays
};

// Writes a private copy under `folder`, in which `git describe` works if it does in the original. Returns the source's
// root, which is source_root(tree, folder).
fs::path materialize(const Tree& tree, const fs::path& folder, Reuse reuse, const FetchOptions& options);
// Where `materialize` puts the source: in `folder` itself or, if the source is a subfolder of a repository, in the same
// subfolder of `folder`.
fs::path source_root(const Tree& tree, const fs::path& folder);
// The targets of the absolute links in a folder.
Strings absolute_links_in(const fs::path& folder);

}  // namespace wheelyard::source
