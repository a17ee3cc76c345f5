#pragma once

// Locks on files, with which threads and processes take turns.

#include <optional>

#include "base/io/file.hpp"

namespace wheelyard {

// An advisory lock that excludes other threads as well as other processes, and is released even if its holder is
// killed. The file and its folders are made if missing. An exclusive holder may remove the file.
class FileLock {
 public:
  enum class Mode { shared, exclusive };

  // Waits for the lock; Ctrl-C ends the wait.
  explicit FileLock(const fs::path& path, Mode mode = Mode::exclusive);
  // Returns nothing if another thread or process holds the lock.
  static std::optional<FileLock> try_lock(const fs::path& path, Mode mode = Mode::exclusive);

  FileLock(FileLock&& other) noexcept;
  FileLock& operator=(FileLock&& other) noexcept;
  ~FileLock();

 private:
  FileLock() = default;
  bool acquire(const fs::path& path, Mode mode);

  os::Handle file_ = os::no_handle;
};

}  // namespace wheelyard
