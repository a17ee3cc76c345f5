#pragma once

// Logs of programs' output, and the masking that keeps secrets out of logs and messages.

#include <cstdio>
#include <mutex>
#include <string>
#include <string_view>

#include "base/io/file.hpp"

namespace wheelyard {

// Registers a value that must never be shown. It stays registered until the program ends.
void add_secret(std::string_view value);
// `text` with each registered secret, and the credentials of each URL, replaced by "***".
std::string mask_secrets(std::string_view text);

// The output of a step, written as it comes, with secrets masked. Memory stays bounded. Safe to share among threads.
class Log {
 public:
  // Writes no file, and keeps only the last lines.
  Log() = default;
  // Starts the file afresh, making its folders.
  explicit Log(fs::path path);
  ~Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  // An unfinished line is held back, because a secret may be cut in two.
  void write(std::string_view bytes);
  // Writes `text` on a line of its own.
  void line(std::string_view text);
  // Ends an unfinished line.
  void flush();

  // The last lines, without the final newline.
  std::string tail(size_t lines) const;
  const fs::path& path() const { return path_; }

 private:
  void emit(size_t length);

  fs::path path_;
  std::FILE* file_ = nullptr;
  mutable std::mutex mutex_;
  std::string pending_;
  std::string tail_;
};

}  // namespace wheelyard
