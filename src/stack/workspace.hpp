#pragma once

#include <string>
#include <vector>

#include "base/io/file_lock.hpp"
#include "stack/stack.hpp"

namespace wheelyard::stack {

// Where a run keeps its files, beside the stack file. All paths are absolute.
class Workspace {
 public:
  // A trial's logs, artifacts and handover lie apart, so that those of the last real run stay.
  explicit Workspace(const Stack& stack, bool trial = false)
      : root_(stack.root), results_(trial ? folder() / "trial" : folder()) {}

  const fs::path& root() const { return root_; }
  fs::path folder() const { return root_ / ".wheelyard"; }
  fs::path record() const { return folder() / "run.json"; }
  fs::path previous_record() const { return folder() / "previous-run.json"; }
  fs::path lock() const { return folder() / "wheelyard.lock"; }
  fs::path last_green() const { return folder() / "last-green.lock"; }
  fs::path traces() const { return folder() / "traces"; }
  fs::path spare_cache() const { return folder() / "cache"; }
  fs::path work() const { return folder() / "work"; }
  fs::path handover() const { return results_ / "handover"; }
  fs::path wheelhouse(const std::string& variant = {}) const;

  // These take a step's id. Its folder is the same in every run, so that compiler caches hit.
  fs::path step_folder(const std::string& id) const;
  fs::path log(const std::string& id) const;
  fs::path artifacts(const std::string& id) const;

  // As the run record has it.
  std::string relative(const fs::path& path) const { return path.lexically_relative(root_).generic_string(); }

  // Makes the folder, and waits until no other run is using it.
  FileLock claim() const;

 private:
  fs::path root_;
  fs::path results_;
};

// A build's folder has this file, with the key of its wheel, for as long as it holds the tree that made that wheel.
fs::path build_stamp_in(const fs::path& folder);

// wheelyard's own files, which are no part of a source that they lie in.
std::vector<fs::path> own_files(const Stack& stack);

// Removes what a step no longer needs. It is only space, so what cannot be removed stays.
void discard_folder(const fs::path& folder) noexcept;

// The path as the user would type it in the current folder.
std::string path_for_user(const fs::path& path);

}  // namespace wheelyard::stack
