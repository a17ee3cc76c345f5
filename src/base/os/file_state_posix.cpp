#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "base/os/file_state.hpp"

#ifdef __APPLE__
#include <sys/clonefile.h>
#define st_atim st_atimespec
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec
#else
#include <linux/fs.h>
#include <sys/ioctl.h>
#endif

namespace wheelyard::os {

FileState state_of(const std::filesystem::path& path) {
  using enum FileState::Kind;
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return {};
  const auto nanoseconds = [](const timespec& time) { return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec; };
  return {.kind = S_ISREG(status.st_mode)   ? file
                  : S_ISDIR(status.st_mode) ? folder
                  : S_ISLNK(status.st_mode) ? link
                                            : other,
          .mode = status.st_mode & 0777U,
          .size = static_cast<uint64_t>(status.st_size),
          .id = status.st_ino,
          .modified = nanoseconds(status.st_mtim),
          .changed = nanoseconds(status.st_ctim)};
}

bool clone_file(const std::filesystem::path& from, const std::filesystem::path& to) {
#ifdef __APPLE__
  return ::clonefile(from.c_str(), to.c_str(), 0) == 0;
#else
  const int source = ::open(from.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (source < 0) return false;
  const int target = ::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  const bool cloned = target >= 0 && ::ioctl(target, FICLONE, source) == 0;
  if (target >= 0) ::close(target);
  ::close(source);
  return cloned;
#endif
}

bool mark_unread(const std::filesystem::path& path) {
  const std::array<timespec, 2> times{{{0, 0}, {0, UTIME_OMIT}}};
  const auto mark = [&] { return ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0; };
  // A file system may be mounted with noatime, which a trial shows.
  return mark() && std::ifstream(path).peek() != std::ifstream::traits_type::eof() && !is_marked_unread(path) && mark();
}

bool is_marked_unread(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_atim.tv_sec == 0;
}

}  // namespace wheelyard::os
