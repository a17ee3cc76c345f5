#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "base/os/os.hpp"
#include "base/os/traces.hpp"

namespace wheelyard::os {
namespace {

int descriptor(Handle file) {
  return static_cast<int>(file);
}

template <class Call>
int64_t retry_on_eintr(Call call) {
  while (true) {
    const int64_t count = call();
    if (count >= 0 || errno != EINTR) return count;
  }
}

void make_writable(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(folder, ignored))) return;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) make_writable(entry.path());
}

}  // namespace

std::error_code last_error() {
  return {errno, std::generic_category()};
}

Handle open_to_read(const fs::path& path, bool may_wait) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file >= 0 && may_wait) ::fcntl(file, F_SETFL, 0);
  return file;
}

std::optional<uint64_t> regular_size(Handle file) {
  struct stat status{};
  if (::fstat(descriptor(file), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

int64_t read_at(Handle file, uint64_t offset, std::span<char> out) {
  return retry_on_eintr([&] { return ::pread(descriptor(file), out.data(), out.size(), static_cast<off_t>(offset)); });
}

int64_t read_next(Handle file, std::span<char> out) {
  return retry_on_eintr([&] { return ::read(descriptor(file), out.data(), out.size()); });
}

int64_t write_at(Handle file, uint64_t offset, std::string_view bytes) {
  return retry_on_eintr(
      [&] { return ::pwrite(descriptor(file), bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
}

bool sync(Handle file) {
  return ::fsync(descriptor(file)) == 0;
}

bool close(Handle file) {
  return ::close(descriptor(file)) == 0;
}

Draft create_draft(const fs::path& spare_name, unsigned mode) {
#ifdef O_TMPFILE
  // Without /proc it could not be given a name later.
  if (::access("/proc/self/fd", X_OK) == 0) {
    const int unnamed = ::open(spare_name.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (unnamed >= 0) return {unnamed};
  }
#endif
  note_trace({temporary_trace, spare_name.string()});
  return {::open(spare_name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode), spare_name};
}

bool publish_draft(Draft& draft, const fs::path& target, const fs::path& spare_name) {
  if (draft.name.empty()) {
    // A link cannot replace a file, so that case goes through the spare name.
    const std::string self = "/proc/self/fd/" + std::to_string(draft.file);
    const auto link_as = [&](const fs::path& name) {
      return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (!link_as(target)) {
      if (errno != EEXIST) return false;
      note_trace({temporary_trace, spare_name.string()});
      if (!link_as(spare_name)) return false;
      draft.name = spare_name;
    }
  }
  // Network file systems report a full disk only on close.
  return close(std::exchange(draft.file, no_handle)) &&
         (draft.name.empty() || ::rename(draft.name.c_str(), target.c_str()) == 0);
}

std::error_code rename(const fs::path& from, const fs::path& to) {
  return ::rename(from.c_str(), to.c_str()) == 0 ? std::error_code() : last_error();
}

std::error_code remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) {
    make_writable(path);
    fs::remove_all(path, error);
  }
  return error;
}

bool make_private_folder(const fs::path& path) {
  return ::mkdir(path.c_str(), 0700) == 0;
}

std::FILE* open_stream(const fs::path& path) {
  return std::fopen(path.c_str(), "we");
}

Locking try_lock(const fs::path& path, bool shared, Handle& file) {
  const int opened = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (opened < 0) return Locking::failed;
  if (::flock(opened, (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0) {
    const int cause = errno;
    ::close(opened);
    errno = cause;
    return cause == EWOULDBLOCK || cause == EINTR ? Locking::busy : Locking::failed;
  }
  // The last holder may have removed the file, and a lock on a file without a name would not keep others out.
  struct stat held{};
  struct stat named{};
  if (::fstat(opened, &held) != 0 || ::stat(path.c_str(), &named) != 0 || held.st_ino != named.st_ino) {
    unlock_and_close(opened);
    return Locking::stale;
  }
  file = opened;
  return Locking::held;
}

void unlock_and_close(Handle file) {
  // A child between fork and exec shares the descriptor, so closing alone might not end the lock.
  ::flock(descriptor(file), LOCK_UN);
  close(file);
}

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

bool is_terminal(std::FILE* stream) {
  return ::isatty(::fileno(stream)) == 1;
}

unsigned terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void catch_interrupts(void (*handler)(int)) {
  constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};
  static std::array<struct sigaction, signals.size()> previous;
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < signals.size(); ++i) {
    if (handler == nullptr) {
      ::sigaction(signals[i], &previous[i], nullptr);
      continue;
    }
    ::sigaction(signals[i], nullptr, &previous[i]);
    // nohup ignores SIGHUP on purpose.
    if (signals[i] != SIGHUP || previous[i].sa_handler != SIG_IGN) ::sigaction(signals[i], &action, nullptr);
  }
}

}  // namespace wheelyard::os
