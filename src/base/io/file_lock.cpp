#include "base/io/file_lock.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/os/interrupt.hpp"

namespace wheelyard {

FileLock::FileLock(const fs::path& path, Mode mode) {
  using std::chrono::milliseconds;
  for (milliseconds pause(1); !acquire(path, mode); pause = std::min(pause * 2, milliseconds(50))) {
    interruptible_sleep(pause);
  }
}

std::optional<FileLock> FileLock::try_lock(const fs::path& path, Mode mode) {
  FileLock lock;
  if (!lock.acquire(path, mode)) return std::nullopt;
  return lock;
}

FileLock::FileLock(FileLock&& other) noexcept : file_(std::exchange(other.file_, os::no_handle)) {}

FileLock& FileLock::operator=(FileLock&& other) noexcept {
  std::swap(file_, other.file_);
  return *this;
}

FileLock::~FileLock() {
  if (file_ != os::no_handle) os::unlock_and_close(file_);
}

bool FileLock::acquire(const fs::path& path, Mode mode) {
  os::Locking outcome = os::Locking::stale;
  while (outcome == os::Locking::stale) {
    make_folders(fs::absolute(path).parent_path());
    outcome = os::try_lock(path, mode == Mode::shared, file_);
  }
  if (outcome != os::Locking::failed) return outcome == os::Locking::held;
  const std::error_code cause = os::last_error();
  throw os_error("cannot take the lock " + path.string(), cause);
}

}  // namespace wheelyard
