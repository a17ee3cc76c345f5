#pragma once

// Notices that a file changes while it is being published. A package is hashed, checked and sent in separate passes. If
// a build that is still running rewrote it in between, the index would list the wrong hash for it permanently.

#include "base/error.hpp"
#include "base/io/file.hpp"

namespace wheelyard::publish {

class FileStamp {
 public:
  FileStamp() = default;
  // Records the file's size and time. Construct it before the first read.
  explicit FileStamp(fs::path path) : path_(std::move(path)), state_(current()) {}

  void require_unchanged() const {
    if (current() == state_) return;
    throw Error(path_.string() + " changed while it was being published",
                "let whatever writes it finish, then run the command again");
  }

 private:
  using SizeAndTime = std::pair<uintmax_t, fs::file_time_type>;

  SizeAndTime current() const {
    std::error_code gone;
    return {fs::file_size(path_, gone), fs::last_write_time(path_, gone)};
  }

  fs::path path_;
  SizeAndTime state_;
};

}  // namespace wheelyard::publish
