#pragma once

// What the system knows of a file without reading it, and cheap copies. Implemented in file_state_posix.cpp and
// file_state_windows.cpp.

#include <cstdint>
#include <filesystem>
#include <string>

namespace wheelyard::os {

struct FileState {
  enum class Kind { missing, file, folder, link, other };

  Kind kind = Kind::missing;
  unsigned mode = 0;  // the permissions
  uint64_t size = 0;
  uint64_t id = 0;  // within its file system
  // In nanoseconds since 1970. Every write sets `changed`, and unlike `modified` no program can set it back.
  int64_t modified = 0;
  int64_t changed = 0;

  bool is_executable() const { return (mode & 0100) != 0; }
  // A text that differs after any change to the file, even one that was taken back.
  std::string stamp() const {
    return std::to_string(id) + ":" + std::to_string(size) + ":" + std::to_string(modified) + ":" +
           std::to_string(changed);
  }
  // A second write within one tick of the file system's clock leaves the stamp as it is. So the stamp of a file that
  // has only just changed proves nothing. Times without a fraction come from a clock that may tick every two seconds.
  bool has_settled(int64_t now_ms) const {
    const int64_t tick_ms = changed % 1'000'000'000 == 0 ? 2100 : 50;
    return (changed > modified ? changed : modified) / 1'000'000 + tick_ms < now_ms;
  }
};

// Of a link itself, not of its target.
FileState state_of(const std::filesystem::path& path);
FileState state_behind_links(const std::filesystem::path& path);

// For work on thousands of files under one folder: the system need not find the folder again for each. The names are
// relative paths. Nothing exists in a folder that cannot be opened.
class OpenFolder {
 public:
  explicit OpenFolder(std::filesystem::path path);
  ~OpenFolder();
  OpenFolder(const OpenFolder&) = delete;
  OpenFolder& operator=(const OpenFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  FileState state_of(const std::string& name) const;
  FileState state_behind_links(const std::string& name) const;
  // Makes `new_name` in `to` a hard link. False if that fails, as when the name is taken or its folder is missing.
  bool link(const std::string& name, const OpenFolder& to, const std::string& new_name) const;
  // Removes a file, if that is possible.
  void remove(const std::string& name) const;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;  // not on Windows
};

// Makes the new file `to` share the blocks of `from` until one is written. False if the file system cannot do that.
bool clone_file(const std::filesystem::path& from, const std::filesystem::path& to);

// Sets the file's access time to 1970, which the next read undoes. Where reads do not, the file is left unmarked.
void mark_unread(const std::filesystem::path& path);
bool is_marked_unread(const std::filesystem::path& path);

}  // namespace wheelyard::os
