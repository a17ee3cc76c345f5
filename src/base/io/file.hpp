#pragma once

// Files and folders: reading, atomic writing, temporary folders and globs. Failures throw an Error that names the path.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/os/os.hpp"

namespace wheelyard {

namespace fs = std::filesystem;

// A regular file open for reading. It is read, never mapped, so it adds nothing to resident memory.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(fs::path path);
  ~InputFile() override;
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  uint64_t size() const override { return size_; }
  void read_into(uint64_t offset, std::span<char> out) const override;
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  os::Handle file_;
  uint64_t size_ = 0;
};

// A file that appears under its name only when it is complete. Until `commit` it has no name at all where the system
// allows that, so even a killed process leaves nothing behind. Missing parent folders are made, and removed again if
// the file is abandoned.
class AtomicFile {
 public:
  explicit AtomicFile(const fs::path& target, unsigned mode = 0666);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void append(std::string_view bytes);
  // Replaces bytes that were appended earlier.
  void overwrite(uint64_t offset, std::string_view bytes);
  uint64_t size() const { return flushed_ + buffer_.size(); }
  // Waits until the bytes are on the disk, for files that must survive a power failure.
  void sync();
  // Gives the file its name, replacing any file there.
  void commit();

 private:
  void write_at(uint64_t offset, std::string_view bytes);
  void flush();
  void discard() noexcept;

  fs::path target_;
  fs::path spare_name_;
  fs::path made_folder_;  // the outermost folder made for this file, if any
  os::Draft draft_;
  std::string buffer_;
  uint64_t flushed_ = 0;
};

// A fresh folder, removed with its content on destruction.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent = fs::temp_directory_path());
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// Whether a TempDir, or an AtomicFile before its commit, could have this name.
bool is_temporary_name(const std::string& name);

// Reads to the end, so it also works on files without a size, such as pipes. Throws past 100 MB.
std::string read_file(const fs::path& path);
// Returns nothing unless the path is a regular file.
std::optional<std::string> try_read_file(const fs::path& path);
void write_file_atomic(const fs::path& path, std::string_view content, unsigned mode = 0666);
void write_file_atomic(const fs::path& path, const ByteSource& content, unsigned mode = 0666);
// Puts the file at `target`, atomically: as a hard link where that is possible, else as a copy.
void link_or_copy(const fs::path& file, const fs::path& target);
void make_folders(const fs::path& path);
// Moves a file or a folder in one step. A file at `to` is replaced, even if it is open.
void rename_path(const fs::path& from, const fs::path& to);
// Removes a file or a tree, read-only folders included. A missing path is fine.
void remove_tree(const fs::path& path);
// Passes the whole source to `consume`, a piece at a time.
void for_each_piece(const ByteSource& source, const std::function<void(std::string_view)>& consume,
                    size_t piece_size = 256 << 10);

// The files that a glob names. A relative one starts at `folder`; `*` also crosses folders, and "[*]" is a star.
std::vector<fs::path> files_matching(const fs::path& folder, const std::string& pattern);

}  // namespace wheelyard
