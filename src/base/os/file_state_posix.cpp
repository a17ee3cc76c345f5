#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <utility>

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
namespace {

FileState state_at(int open_folder, const char* path, int flags) {
  using enum FileState::Kind;
  struct stat status{};
  if (::fstatat(open_folder, path, &status, flags) != 0) return {};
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

}  // namespace

FileState state_of(const std::filesystem::path& path) {
  return state_at(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW);
}

FileState state_behind_links(const std::filesystem::path& path) {
  return state_at(AT_FDCWD, path.c_str(), 0);
}

OpenFolder::OpenFolder(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

OpenFolder::~OpenFolder() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

FileState OpenFolder::state_of(const std::string& name) const {
  return state_at(descriptor_, name.c_str(), AT_SYMLINK_NOFOLLOW);
}

FileState OpenFolder::state_behind_links(const std::string& name) const {
  return state_at(descriptor_, name.c_str(), 0);
}

bool OpenFolder::link(const std::string& name, const OpenFolder& to, const std::string& new_name) const {
  return ::linkat(descriptor_, name.c_str(), to.descriptor_, new_name.c_str(), 0) == 0;
}

void OpenFolder::remove(const std::string& name) const {
  ::unlinkat(descriptor_, name.c_str(), 0);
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

void mark_unread(const std::filesystem::path& path) {
  const auto set_access_time = [&](time_t seconds) {
    const std::array<timespec, 2> times{{{seconds, 0}, {0, UTIME_OMIT}}};
    ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
  };
  // A file system may be mounted with noatime, which a trial shows.
  set_access_time(0);
  std::ifstream(path).peek();
  set_access_time(is_marked_unread(path) ? 1 : 0);
}

bool is_marked_unread(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_atim.tv_sec == 0;
}

}  // namespace wheelyard::os
