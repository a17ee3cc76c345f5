#pragma once

#include "base/error.hpp"
#include "base/io/file.hpp"

namespace wheelyard::publish {

// A package is hashed, checked and sent in separate passes. Were it rewritten between them, as by a build that is still
// running, an index would list one file's hash for another's bytes, for good.
class FileStamp {
 public:
  FileStamp() = default;
  // Take it before the first read.
  explicit FileStamp(fs::path path) : path_(std::move(path)), state_(current()) {}

  void require_unchanged() const {
    if (current() == state_) return;
    throw Error(path_.string() + " changed while it was being published",
                "let whatever writes it finish, then run the command again");
  }

 private:
  using State = std::pair<uintmax_t, fs::file_time_type>;

  State current() const {
    std::error_code gone;
    return {fs::file_size(path_, gone), fs::last_write_time(path_, gone)};
  }

  fs::path path_;
  State state_;
};

}  // namespace wheelyard::publish
