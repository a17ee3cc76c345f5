// An entry is a folder with files/, users/ and `state`. That has a checksum and then one field a line: the generation,
// the count of joins, the size in bytes, the digest of the stamps, and "CRC SIZE NAME" for each file of bytecode.

#include "environment/install/wheel_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/io/known_digests.hpp"
#include "base/os/file_state.hpp"
#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "wheel/layout.hpp"
#include "zip/deflate.hpp"

namespace wheelyard::environment {
namespace {

enum StateLine : size_t { generation_line, joins_line, size_line, stamps_line, first_bytecode_line };

// Empty if the state is missing or damaged.
Strings state_lines(const fs::path& folder) {
  const std::string stored = try_read_file(folder / "state").value_or("");
  Strings lines = split_lines(without_checksum(stored).value_or(""));
  return lines.size() < first_bytecode_line ? Strings() : lines;
}

// Python trusts bytecode while its source has the same time and size. So the time never changes for one wheel, and
// differs between wheels. It lies between 2001 and 2010, and is even, because some file systems keep no odd seconds.
int64_t file_time_for(const std::string& sha256) {
  return 1'000'000'000 + (std::stoll(sha256.substr(0, 7), nullptr, 16) & ~1);
}

unsigned mode_in_store(const StoredWheel::File& file) {
  return file.is_executable ? 0755 : 0644;
}

}  // namespace

uint32_t crc_of_file(const fs::path& path) {
  uint32_t crc = 0;
  for_each_piece(InputFile(path), [&](std::string_view piece) { crc = zip::update_crc(crc, piece); });
  return crc;
}

StoredWheel::StoredWheel(const fs::path& cache, const wheel::Wheel& wheel, std::string sha256, unsigned threads)
    : cache_(cache),
      wheel_(wheel),
      sha256_(std::move(sha256)),
      folder_(cache / wheel_store_part / sha256_),
      lock_(folder_.string() + ".lock"),
      file_time_(file_time_for(sha256_)) {
  for (const zip::Entry& entry : wheel.archive().entries()) {
    if (entry.is_folder()) continue;
    files_.push_back({entry.name, entry.crc, entry.size, (entry.mode & 0111) != 0 || wheel::is_script(entry.name)});
  }
  if (const std::string sealed = read_state(); sealed.empty() || sealed != digest_of_stamps()) restore(threads);
}

// Returns the digest of the stamps; empty if there is no state.
std::string StoredWheel::read_state() {
  const Strings lines = state_lines(folder_);
  if (lines.empty()) return {};
  generation_ = lines[generation_line];
  joins_ = parse_unsigned(lines[joins_line]).value_or(0);
  for (size_t i = first_bytecode_line; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    const size_t first = line.find(' ');
    const size_t second = line.find(' ', first + 1);
    files_.push_back({.name = std::string(line.substr(second + 1)),
                      .crc = static_cast<uint32_t>(parse_unsigned(line.substr(0, first)).value_or(0)),
                      .size = parse_unsigned(line.substr(first + 1, second - first - 1)).value_or(0),
                      .is_bytecode = true});
  }
  return lines[stamps_line];
}

// Empty if a file has plainly changed. A running step can write at any moment, also just before `seal`.
std::string StoredWheel::digest_of_stamps() const {
  const os::OpenFolder root(folder_ / "files");
  Hasher hasher;
  for (const File& file : files_) {
    const os::FileState state = root.state_of(file.name);
    if (!looks_intact(file, state)) return {};
    hasher.update(fmt::format("{} {} {}\n", file.crc, state.id, state.changed));
  }
  return to_hex(hasher.finish());
}

void StoredWheel::seal() const {
  uint64_t size = 0;
  std::string bytecode;
  for (const File& file : files_) {
    size += file.size;
    if (file.is_bytecode) bytecode += fmt::format("{} {} {}\n", file.crc, file.size, file.name);
  }
  write_file_atomic(folder_ / "state", with_checksum(fmt::format("{}\n{}\n{}\n{}\n{}", generation_, joins_, size,
                                                                 digest_of_stamps(), bytecode)));
}

bool StoredWheel::looks_intact(const File& file, const os::FileState& state) const {
  return state.kind == os::FileState::Kind::file && state.size == file.size && state.mode == mode_in_store(file) &&
         state.modified == file_time_ * 1'000'000'000;
}

bool StoredWheel::is_intact(const File& file) const {
  return looks_intact(file, os::state_of(path_of(file))) && crc_of_file(path_of(file)) == file.crc;
}

void StoredWheel::finish(const File& file, const fs::path& path) const {
  const std::chrono::sys_seconds time{std::chrono::seconds(file_time_)};
  std::error_code error;
  fs::permissions(path, static_cast<fs::perms>(mode_in_store(file)), error);
  if (!error) fs::last_write_time(path, fs::file_time_type::clock::from_sys(time), error);
  if (error) throw os_error("cannot write " + path.string(), error);
}

// Removing an environment changes the stamps too, so it is the content that decides. A new file takes the place of a
// changed one, which stays as it is in the environments that have it.
void StoredWheel::restore(unsigned threads) {
  if (generation_.empty()) remove_tree(folder_ / "files");
  std::vector<char> intact(files_.size());
  parallel_for(files_.size(), threads, [&](size_t i) { intact[i] = static_cast<char>(is_intact(files_[i])); });
  if (generation_.empty() || contains(intact, 0)) {
    // Until the entry is whole again, a later run must not take it for the one that it knew.
    remove_tree(folder_ / "state");
    parallel_for(files_.size(), threads, [&](size_t i) {
      if (intact[i] != 0) return;
      const fs::path path = path_of(files_[i]);
      remove_tree(path);
      if (files_[i].is_bytecode) return;
      make_folders(path.parent_path());
      AtomicFile output(path);
      wheel_.scan(*wheel_.archive().find(files_[i].name), [&](std::string_view piece) { output.append(piece); });
      output.commit();
      finish(files_[i], path);
    });
    if (known_sha256_hex(wheel_.path(), cache_) != sha256_) {
      throw Error(wheel_.path().string() + " has changed since the run began", "run again");
    }
    std::erase_if(files_, [&](const File& file) { return file.is_bytecode && !fs::exists(path_of(file)); });
    generation_ = random_hex(16);
  }
  seal();
}

void StoredWheel::link(const std::vector<Link>& links, const fs::path& folder) const {
  const os::OpenFolder from(folder_ / "files");
  const os::OpenFolder to(folder);
  for (const auto& [file, name] : links) {
    if (from.link(file->name, to, name)) continue;
    const fs::path target = folder / name;
    remove_tree(target);
    make_folders(target.parent_path());
    if (from.link(file->name, to, name)) continue;
    if (!os::clone_file(path_of(*file), target)) write_file_atomic(target, InputFile(path_of(*file)));
    finish(*file, target);
  }
}

void StoredWheel::add_bytecode(const std::string& name, const std::string& content) {
  if (contains(name, '\n') || find_by(files_, &File::name, name) != nullptr) return;
  const File file{.name = name, .crc = zip::update_crc(0, content), .size = content.size(), .is_bytecode = true};
  write_file_atomic(path_of(file), content);
  finish(file, path_of(file));
  files_.push_back(file);
}

// A lock belongs to the file and not to its name, so one open file marks all the wheels of an environment.
void StoredWheel::join(fs::path& lock_file, std::optional<FileLock>& lock) {
  const fs::path mark = folder_ / "users" / random_hex(16);
  if (lock) {
    link_or_copy(lock_file, mark);
  } else {
    lock.emplace(mark);
    lock_file = mark;
  }
  ++joins_;
}

bool StoredWheel::is_in_use(const fs::path& folder) {
  bool is_used = false;
  std::error_code ignored;
  for (const fs::directory_entry& mark : fs::directory_iterator(folder / "users", ignored)) {
    if (FileLock::try_lock(mark.path(), FileLock::Mode::shared)) {
      remove_tree(mark.path());
    } else {
      is_used = true;
    }
  }
  return is_used;
}

std::optional<uint64_t> StoredWheel::size_of(const fs::path& folder) {
  const Strings lines = state_lines(folder);
  return lines.empty() ? std::nullopt : parse_unsigned(lines[size_line]);
}

}  // namespace wheelyard::environment
