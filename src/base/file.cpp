#include "base/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>

#include "base/error.hpp"
#include "base/traces.hpp"

namespace wheelyard {
namespace {

constexpr size_t file_buffer_size = 256 << 10;

fs::path temporary_in(const fs::path& folder) {
  std::random_device random;
  fs::path path = folder / fmt::format(".wheelyard-{:08x}{:08x}.tmp", random(), random());
  note_trace({temporary_trace, path.string()});
  return path;
}

// Opens a file without a name in `folder`, or returns -1 where it could not be given one later.
int open_unnamed([[maybe_unused]] const fs::path& folder, [[maybe_unused]] unsigned mode) {
#ifdef O_TMPFILE
  if (::access("/proc/self/fd", X_OK) == 0) return ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
#endif
  return -1;
}

void make_writable(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(folder, ignored))) return;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) make_writable(entry.path());
}

std::error_code try_remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) {
    make_writable(path);
    fs::remove_all(path, error);
  }
  return error;
}

}  // namespace

InputFile::InputFile(fs::path path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw os_error("cannot open " + path_.string(), errno);
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw Error(path_.string() + " is not a regular file", "check the path");
  }
  size_ = status.st_size;
}

InputFile::~InputFile() {
  ::close(descriptor_);
}

void InputFile::read_into(uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t count = ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw os_error("cannot read " + path_.string(), errno);
    if (count == 0) throw Error(fmt::format("{} ends early, at offset {:#x}", path_.string(), offset));
    out = out.subspan(count);
    offset += count;
  }
}

AtomicFile::AtomicFile(const fs::path& target, unsigned mode) : target_(fs::absolute(target)) {
  const fs::path folder = target_.parent_path();
  std::error_code error;
  for (fs::path missing = folder; !fs::exists(missing, error) && !error; missing = missing.parent_path()) {
    made_folder_ = missing;
  }
  if (!made_folder_.empty()) make_folders(folder);
  descriptor_ = open_unnamed(folder, mode);
  if (descriptor_ >= 0) return;
  temporary_ = temporary_in(folder);
  descriptor_ = ::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor_ < 0) {
    const int cause = errno;
    discard();
    throw os_error("cannot write " + target_.string(), cause);
  }
}

AtomicFile::~AtomicFile() {
  discard();
}

void AtomicFile::discard() noexcept {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  if (made_folder_.empty()) return;
  fs::path folder = target_.parent_path();
  while (::rmdir(folder.c_str()) == 0 && folder != made_folder_) folder = folder.parent_path();
}

void AtomicFile::write_at(uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw os_error("cannot write " + target_.string(), errno);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void AtomicFile::flush() {
  write_at(flushed_, buffer_);
  flushed_ += buffer_.size();
  buffer_.clear();
}

void AtomicFile::append(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > file_buffer_size) flush();
  if (bytes.size() < file_buffer_size) {
    buffer_ += bytes;
  } else {
    write_at(flushed_, bytes);
    flushed_ += bytes.size();
  }
}

void AtomicFile::overwrite(uint64_t offset, std::string_view bytes) {
  check_range(offset, bytes.size(), size(), "overwritten range");
  if (offset >= flushed_) {
    buffer_.replace(offset - flushed_, bytes.size(), bytes);
  } else {
    flush();
    write_at(offset, bytes);
  }
}

void AtomicFile::sync() {
  flush();
  if (::fsync(descriptor_) != 0) throw os_error("cannot write " + target_.string(), errno);
}

void AtomicFile::commit() {
  flush();
  if (temporary_.empty()) {
    // A link cannot replace a file, so that case goes through a temporary name.
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    const auto link_as = [&](const fs::path& name) {
      return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (!link_as(target_)) {
      if (errno == EEXIST) temporary_ = temporary_in(target_.parent_path());
      if (temporary_.empty() || !link_as(temporary_)) throw os_error("cannot write " + target_.string(), errno);
    }
  }
  // Network file systems report a full disk only on close.
  if (::close(std::exchange(descriptor_, -1)) != 0 ||
      (!temporary_.empty() && ::rename(temporary_.c_str(), target_.c_str()) != 0)) {
    throw os_error("cannot write " + target_.string(), errno);
  }
  temporary_.clear();
  made_folder_.clear();
}

TempDir::TempDir(const fs::path& parent) {
  make_folders(parent);
  std::string name = (fs::absolute(parent) / "wheelyard-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw os_error("cannot make a folder in " + parent.string(), errno);
  path_ = name;
  note_trace({temporary_trace, name});
}

TempDir::~TempDir() {
  std::ignore = try_remove_tree(path_);
}

std::string read_file(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw os_error("cannot open " + path.string(), errno);
  std::string content;
  std::array<char, 64 << 10> piece;
  ssize_t count = 0;
  while ((count = ::read(descriptor, piece.data(), piece.size())) > 0 || (count < 0 && errno == EINTR)) {
    if (count > 0) content.append(piece.data(), count);
  }
  const int cause = errno;
  ::close(descriptor);
  if (count < 0) throw os_error("cannot read " + path.string(), cause);
  return content;
}

void write_file_atomic(const fs::path& path, std::string_view content, unsigned mode) {
  AtomicFile file(path, mode);
  file.append(content);
  file.commit();
}

void write_file_atomic(const fs::path& path, const ByteSource& content, unsigned mode) {
  AtomicFile file(path, mode);
  for_each_piece(content, [&](std::string_view piece) { file.append(piece); });
  file.commit();
}

void make_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw os_error("cannot make the folder " + path.string(), error.value());
}

void remove_tree(const fs::path& path) {
  if (const std::error_code error = try_remove_tree(path))
    throw os_error("cannot remove " + path.string(), error.value());
}

void for_each_piece(const ByteSource& source, const std::function<void(std::string_view)>& consume) {
  std::string piece;
  for (uint64_t offset = 0; offset < source.size(); offset += piece.size()) {
    piece.resize(std::min<uint64_t>(file_buffer_size, source.size() - offset));
    source.read_into(offset, piece);
    consume(piece);
  }
}

}  // namespace wheelyard
