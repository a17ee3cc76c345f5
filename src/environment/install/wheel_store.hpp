#pragma once

// The part of the cache that holds each wheel unpacked once, by its digest, with the bytecode that steps have needed.
// Environments get hard links to its files, so a step can change them in place. Such a change is noticed, by the
// files' stamps, and is undone before the next use.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file_lock.hpp"
#include "base/os/file_state.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::environment {

inline constexpr const char* wheel_store_part = "unpacked";

// One wheel's folder in the store. It is locked for as long as this object exists.
class StoredWheel {
 public:
  struct File {
    std::string name;  // of the wheel's member, or of the bytecode as if it were one
    uint32_t crc = 0;
    uint64_t size = 0;
    bool is_executable = false;
    bool is_bytecode = false;
  };
  struct Link {
    const File* file;
    std::string name;  // a relative path
  };

  // Unpacks the wheel, or puts right what has changed since `seal`. `wheel` must outlive this object.
  StoredWheel(const fs::path& cache, const wheel::Wheel& wheel, std::string sha256, unsigned threads);

  const std::vector<File>& files() const { return files_; }
  fs::path path_of(const File& file) const { return folder_ / "files" / file.name; }
  // Puts the files under `folder`: as hard links where that is possible, else as copies with the same time.
  void link(const std::vector<Link>& links, const fs::path& folder) const;
  void add_bytecode(const std::string& name, const std::string& content);

  // It is another after any file had to be put right.
  const std::string& generation() const { return generation_; }
  // How many environments have joined.
  uint64_t joins() const { return joins_; }
  // Counts an environment as a user for as long as it holds `lock`. All wheels of one environment share a lock file,
  // which the first call makes.
  void join(fs::path& lock_file, std::optional<FileLock>& lock);
  bool has_users() const { return is_in_use(folder_); }

  // Notes the stamps of the files. Making or removing a link changes them, so call it after that.
  void seal() const;

  // For cleaning the cache. `folder` is a child of the store, and FOLDER.lock must be held.
  static bool is_in_use(const fs::path& folder);
  // Without listing the folder. Nothing if it is not a whole entry.
  static std::optional<uint64_t> size_of(const fs::path& folder);

 private:
  std::string read_state();
  std::string digest_of_stamps() const;
  bool looks_intact(const File& file, const os::FileState& state) const;
  bool is_intact(const File& file) const;
  void finish(const File& file, const fs::path& path) const;
  void restore(unsigned threads);

  fs::path cache_;
  const wheel::Wheel& wheel_;
  std::string sha256_;
  fs::path folder_;
  FileLock lock_;
  int64_t file_time_;  // in seconds since 1970
  std::vector<File> files_;
  std::string generation_;
  uint64_t joins_ = 0;
};

uint32_t crc_of_file(const fs::path& path);

}  // namespace wheelyard::environment
