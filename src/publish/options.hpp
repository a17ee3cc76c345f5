#pragma once

// The options for publishing files.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "publish/build_note.hpp"
#include "publish/outcome.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

// A stack's lock, which is stored in the index beside the wheels that were built from it.
struct StoredLock {
  std::string id;
  std::string text;
  std::string cell;  // the cell that passed with it
};

// Where a file comes from. Builds are seldom reproducible, so a name that is taken by other bytes still counts as
// published if those were built from the same inputs.
struct FileOrigin {
  std::string stored;    // digests of the inputs, separated by spaces
  std::string accepted;  // further digests that count as the same origin, but are never stored
  std::string cell;      // that built it
  std::string note;      // see publish/build_note.hpp
  std::string changes;   // the inputs that differ from the last build's, in words

  // To append to the reason for a refusal. `published` is the note of the file that is there. Both may be empty.
  std::string why_it_differs(const std::string& published = {}) const {
    const Strings inputs = changed_inputs(published, note);
    if (!inputs.empty()) return " (since it was published: " + join(inputs, "; ") + ")";
    return changes.empty() ? "" : " (changed since its last build: " + changes + ")";
  }
};

// For adding files to an index of wheels or a conda channel.
struct AddOptions {
  OnExisting on_existing = OnExisting::refuse;
  bool dry_run = false;
  std::optional<StoredLock> lock;
  std::map<std::string, FileOrigin> origins;  // by file name
  std::string action = "publish";
  // The wheels may still be being checked while they are uploaded. This throws if that check has failed. It is called
  // with `wait` before any file becomes visible.
  std::function<void(bool wait)> throw_if_check_failed = [](bool) {};
  // An sdist has no build tag, so a respin of its wheels takes the one that is there for its own.
  bool keeps_published_sdists = false;

  // With the stored digests among the accepted ones.
  FileOrigin origin_of(const std::string& name) const {
    FileOrigin origin = value_or(origins, name);
    origin.accepted = origin.stored + " " + origin.accepted;
    return origin;
  }
};

struct PublishOptions : AddOptions {
  store::StoreOptions store;
  std::string index_url;  // where a server with PyPI's API lists its files; empty: derived from the upload URL
  uint64_t max_size = 0;  // 0: PyPI's default on PyPI, and no limit elsewhere

  // For PyPI's API.
  bool attest = false;                      // signs each file that has no publish attestation yet
  std::vector<fs::path> attestation_files;  // besides those that lie beside their files
  fs::path signing_folder;                  // if set, a dry run signs too, and leaves the results there for the upload
};

}  // namespace wheelyard::publish
