#pragma once

// Remembers the digests of files from one run to the next, so that an unchanged file is not read again.

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>

#include "base/io/file.hpp"
#include "base/os/file_state.hpp"

namespace wheelyard::source {

// Where a run keeps what it knows of folders on this machine. Only the run that holds the workspace may write there.
struct SnapshotStore {
  fs::path folder;  // empty: there is none
  bool may_write = false;
  bool is_trusted = true;  // false reads every file again

  // The subfolder for one purpose, such as one source.
  fs::path part(const std::string& purpose) const;
  // Removes the parts that no run has used for a week.
  void drop_unused() const;
};

// A file counts as unchanged while it has the same stamp. Safe to share among threads.
class FileDigests {
 public:
  FileDigests(const SnapshotStore& store, const std::string& purpose);

  // `state` must have been taken before `compute` reads the file.
  std::string digest(const std::string& name, const os::FileState& state, const std::function<std::string()>& compute);
  // Writes down the digests that were asked for, and up to `most_unused` others. Returns whether anything changed.
  bool save(size_t most_unused = 0);

 private:
  struct Known {
    std::string stamp;
    std::string digest;
    bool is_used = false;
  };

  fs::path file_;  // empty if it may not be written
  std::mutex mutex_;
  std::unordered_map<std::string, Known> known_;
  bool has_changed_ = false;
};

}  // namespace wheelyard::source
