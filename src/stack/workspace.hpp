#pragma once

// Where a run keeps its files: .wheelyard/ and wheelhouse/, beside the stack file.

#include <string>
#include <vector>

#include "base/io/file_lock.hpp"
#include "stack/package_in_cell.hpp"

namespace wheelyard::stack {

// All paths are absolute.
class Workspace {
 public:
  // A trial has its own logs, artifacts and handover, so that those of the last real run stay.
  explicit Workspace(const Stack& stack, bool trial = false)
      : root_(stack.root), results_(trial ? folder() / "trial" : folder()) {}

  const fs::path& root() const { return root_; }
  fs::path folder() const { return root_ / ".wheelyard"; }
  fs::path record() const { return folder() / "run.json"; }
  fs::path previous_record() const { return folder() / "previous-run.json"; }
  fs::path lock() const { return folder() / "wheelyard.lock"; }
  fs::path last_green() const { return folder() / "last-green.lock"; }
  fs::path last_green_wheels() const { return folder() / "last-green-wheels"; }
  fs::path traces() const { return folder() / "traces"; }
  fs::path spare_cache() const { return folder() / "cache"; }
  fs::path snapshots() const { return folder() / "snapshots"; }
  fs::path work() const { return folder() / "work"; }
  fs::path handover() const { return results_ / "handover"; }
  fs::path wheelhouse(const std::string& variant = {}) const;

  // These take a step's id. Its folder is the same in every run, so that compiler caches hit.
  fs::path step_folder(const std::string& id) const;
  fs::path log(const std::string& id) const;
  fs::path artifacts(const std::string& id) const;

  fs::path build_folder(const PackageInCell& package) const { return step_folder(package.id() + "/build"); }
  // Holds the wheel between the build and the repair.
  fs::path built_wheel_folder(const PackageInCell& package) const { return step_folder(package.id() + "/wheel"); }
  fs::path surroundings_stamp(const PackageInCell& package) const { return folder() / "surroundings" / package.id(); }
  // Whether the build folder still holds the build that had this cache key.
  bool has_build_tree(const PackageInCell& package, const std::string& key) const;

  // The form in which the run record has a path.
  std::string relative(const fs::path& path) const { return path.lexically_relative(root_).generic_string(); }

  // Makes the folder, and waits until no other run is using it.
  FileLock claim() const;

 private:
  fs::path root_;
  fs::path results_;
};

// A file in the folder of a finished build, which holds that build's cache key.
fs::path build_stamp_in(const fs::path& folder);

// What wheelyard writes for this stack. A source that contains these files leaves them out.
std::vector<fs::path> own_files(const Stack& stack);

// Removes a folder that is no longer needed. A failure only wastes space, so it is ignored.
void discard_folder(const fs::path& folder) noexcept;

// The path as the user would type it in the current folder.
std::string path_for_user(const fs::path& path);

}  // namespace wheelyard::stack
