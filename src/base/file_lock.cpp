#include "base/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/interrupt.hpp"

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

FileLock::FileLock(FileLock&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

FileLock& FileLock::operator=(FileLock&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

FileLock::~FileLock() {
  release();
}

void FileLock::release() noexcept {
  if (descriptor_ < 0) return;
  // A child between fork and exec shares the descriptor, so closing alone might not end the lock.
  ::flock(descriptor_, LOCK_UN);
  ::close(std::exchange(descriptor_, -1));
}

bool FileLock::acquire(const fs::path& path, Mode mode) {
  while (true) {
    make_folders(fs::absolute(path).parent_path());
    descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) throw os_error("cannot open the lock " + path.string(), errno);
    if (::flock(descriptor_, (mode == Mode::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0) {
      const int cause = errno;
      release();
      if (cause == EWOULDBLOCK || cause == EINTR) return false;
      throw os_error("cannot lock " + path.string(), cause);
    }
    // The last holder may have removed the file, and a lock on a file without a name excludes nobody.
    struct stat held{};
    struct stat named{};
    if (::fstat(descriptor_, &held) == 0 && ::stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino) {
      return true;
    }
    release();
  }
}

}  // namespace wheelyard
