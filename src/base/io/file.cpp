#include "base/io/file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/limit.hpp"
#include "base/os/system.hpp"
#include "base/os/traces.hpp"
#include "base/text/text.hpp"

namespace wheelyard {
namespace {

constexpr size_t file_buffer_size = 256 << 10;
constexpr size_t temporary_name_digits = 12;
constexpr size_t max_whole_file_size = 100'000'000;

// Throws the Error for the system call that has just failed.
[[noreturn]] void fail_to(const char* verb, const fs::path& path) {
  const std::error_code cause = os::last_error();
  throw os_error(fmt::format("cannot {} {}", verb, path.string()), cause);
}

// Stops at the first piece that passes the limit. Returns false after a failed read.
bool append_rest(os::Handle file, std::string& content) {
  std::array<char, 64 << 10> piece;
  int64_t count = 0;
  while (content.size() <= max_whole_file_size && (count = os::read_next(file, piece)) > 0) {
    content.append(piece.data(), count);
  }
  return count >= 0;
}

// Splits a glob into the path with which every match starts, and the pattern for the rest. "[*]", "[?]" and "[[]" stand
// for one character, so they do not end that path.
std::pair<std::string, std::string> split_at_wildcard(std::string_view glob) {
  std::string start;
  for (size_t at = 0, name = 0; at < glob.size(); ++at) {
    const std::string_view item = glob.substr(at, 3);
    if (item == "[*]" || item == "[?]" || item == "[[]") {
      start += item[1];
      at += 2;
    } else if (contains(std::string_view("*?["), item[0])) {
      return {start.substr(0, start.rfind('/') + 1), std::string(glob.substr(name))};
    } else {
      start += item[0];
      if (item[0] == '/') name = at + 1;
    }
  }
  return {start, ""};
}

}  // namespace

InputFile::InputFile(fs::path path) : path_(std::move(path)), file_(os::open_to_read(path_, false)) {
  if (file_ == os::no_handle) fail_to("open", path_);
  const auto size = os::regular_size(file_);
  if (!size) {
    os::close(file_);
    throw Error(path_.string() + " is not a regular file", "check the path");
  }
  size_ = *size;
}

InputFile::~InputFile() {
  os::close(file_);
}

void InputFile::read_into(uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const int64_t count = os::read_at(file_, offset, out);
    if (count < 0) fail_to("read", path_);
    if (count == 0) throw Error(fmt::format("{} ends early, at offset {:#x}", path_.string(), offset));
    out = out.subspan(count);
    offset += count;
  }
}

AtomicFile::AtomicFile(const fs::path& target, unsigned mode)
    : target_(fs::absolute(target)),
      spare_name_(target_.parent_path() / (".wheelyard-" + random_hex(temporary_name_digits) + ".tmp")) {
  const fs::path folder = target_.parent_path();
  std::error_code error;
  for (fs::path missing = folder; missing.has_relative_path() && !fs::exists(missing, error) && !error;
       missing = missing.parent_path()) {
    made_folder_ = missing;
  }
  if (!made_folder_.empty()) make_folders(folder);
  draft_ = os::create_draft(spare_name_, mode);
  if (draft_.file == os::no_handle) {
    const std::error_code cause = os::last_error();
    discard();
    throw os_error("cannot write " + target_.string(), cause);
  }
}

AtomicFile::~AtomicFile() {
  discard();
}

void AtomicFile::discard() noexcept {
  std::error_code ignored;
  if (draft_.file != os::no_handle) os::close(draft_.file);
  if (!draft_.name.empty()) fs::remove(draft_.name, ignored);
  if (made_folder_.empty()) return;
  fs::path folder = target_.parent_path();
  while (fs::remove(folder, ignored) && folder != made_folder_) folder = folder.parent_path();
}

void AtomicFile::write_at(uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const int64_t count = os::write_at(draft_.file, offset, bytes);
    if (count < 0) fail_to("write", target_);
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
  if (!os::sync(draft_.file)) fail_to("write", target_);
}

void AtomicFile::commit() {
  flush();
  if (!os::publish_draft(draft_, target_, spare_name_)) fail_to("write", target_);
  draft_ = {};
  made_folder_.clear();
}

TempDir::TempDir(const fs::path& parent)
    : path_(fs::absolute(parent) / ("wheelyard-" + random_hex(temporary_name_digits))) {
  make_folders(parent);
  note_trace({temporary_trace, path_.string()});
  if (!os::make_private_folder(path_)) fail_to("make a folder in", parent);
}

TempDir::~TempDir() {
  std::ignore = os::remove_tree(path_);
}

bool is_temporary_name(const std::string& name) {
  const std::string stem = "wheelyard-" + join(Strings(temporary_name_digits, "[0-9a-f]"), "");
  return matches_any({stem, "." + stem + ".tmp"}, name);
}

std::string read_file(const fs::path& path) {
  const os::Handle file = os::open_to_read(path, true);
  if (file == os::no_handle) fail_to("open", path);
  std::string content;
  const uint64_t size = os::regular_size(file).value_or(0);
  bool is_read = size > max_whole_file_size || append_rest(file, content);
  // A named pipe reads as empty until a writer opens it, which may be about to happen, or never.
  std::error_code cause = os::last_error();
  const auto is_idle_pipe = [&] { return is_read && size == 0 && content.empty() && fs::is_fifo(path, cause); };
  for (int tries = 0; tries < 100 && is_idle_pipe(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    is_read = append_rest(file, content);
    cause = os::last_error();
  }
  os::close(file);
  if (!is_read) throw os_error("cannot read " + path.string(), cause);
  if (is_idle_pipe()) throw Error(path.string() + " is a pipe to which nothing is written", "check the path");
  if (std::max<uint64_t>(size, content.size()) > max_whole_file_size) {
    throw limit_error(fmt::format("{} is larger than {}", path.string(), human_size(max_whole_file_size)));
  }
  return content;
}

std::optional<std::string> try_read_file(const fs::path& path) {
  return fs::is_regular_file(path) ? std::optional(read_file(path)) : std::nullopt;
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
  if (error) throw os_error("cannot make the folder " + path.string(), error);
}

void rename_path(const fs::path& from, const fs::path& to) {
  if (const std::error_code error = os::rename(from, to)) {
    throw os_error(fmt::format("cannot move {} to {}", from.string(), to.string()), error);
  }
}

void remove_tree(const fs::path& path) {
  if (const std::error_code error = os::remove_tree(path)) throw os_error("cannot remove " + path.string(), error);
}

void for_each_piece(const ByteSource& source, const std::function<void(std::string_view)>& consume, size_t piece_size) {
  // On AMD's Zen 3, read() is five times slower if the buffer starts a few bytes into a page, as a large block from
  // malloc does. Aligning the buffer avoids that.
  constexpr size_t alignment = 64;
  std::string buffer(std::min<uint64_t>(piece_size, source.size()) + alignment, '\0');
  char* const start = buffer.data() + (-reinterpret_cast<uintptr_t>(buffer.data()) % alignment);
  for (uint64_t offset = 0; offset < source.size(); offset += piece_size) {
    const size_t size = std::min<uint64_t>(piece_size, source.size() - offset);
    source.read_into(offset, {start, size});
    consume({start, size});
  }
}

void link_or_copy(const fs::path& file, const fs::path& target) {
  std::error_code error;
  if (fs::equivalent(file, target, error)) return;
  make_folders(target.parent_path());
  fs::remove(target, error);
  fs::create_hard_link(file, target, error);
  if (error) write_file_atomic(target, InputFile(file));
}

std::vector<fs::path> files_matching(const fs::path& folder, const std::string& pattern) {
  const std::string normal = fs::path(pattern).lexically_normal().generic_string();
  auto [start, rest] = split_at_wildcard(normal);
  // The folder's own name may hold brackets, so it is no part of the pattern.
  if (!fs::path(normal).has_root_path()) start.insert(0, folder.generic_string() + "/");
  rest = replace_all(rest, "**/", "*");
  std::error_code error;
  if (fs::is_regular_file(start, error)) return {start};
  std::vector<fs::path> files;
  constexpr auto options = fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator it(start, options, error), end; !error && it != end; it.increment(error)) {
    std::error_code ignored;
    const std::string below = it->path().generic_string().substr(start.size());
    if (it->is_regular_file(ignored) && (rest.empty() || glob_match(rest, below))) files.push_back(it->path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace wheelyard
