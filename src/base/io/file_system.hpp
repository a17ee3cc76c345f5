#pragma once

// Reading the files of a machine that may not be this one.

#include <memory>
#include <optional>
#include <string>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard {

// A read-only view of the machine that a wheel was built on: the host, a sysroot or a running container.
// Paths are absolute POSIX paths as that machine sees them; a Windows host's start with a drive, as in "C:/x".
// Safe to share among threads.
class FileSystem {
 public:
  struct Node {
    enum class Kind { missing, file, folder, link };
    Kind kind = Kind::missing;
    unsigned mode = 0;        // permission bits
    std::string link_target;  // for a link
  };

  virtual ~FileSystem() = default;

  // These three must be given paths in which no folder is a link.
  virtual Node node(const std::string& path) const = 0;
  virtual std::shared_ptr<const ByteSource> open(const std::string& path) const = 0;
  virtual Strings list(const std::string& folder) const = 0;  // sorted names

  // The path with every link followed, if it exists. Links never lead out of this file system.
  virtual std::optional<std::string> real_path(const std::string& path) const;
  // These follow links, and give nothing for a path that is missing or of another kind.
  bool is_folder(const std::string& path) const;
  std::optional<std::string> read_text(const std::string& path) const;
  // The paths that match a pattern whose last part may hold wildcards, sorted.
  Strings glob(const std::string& pattern) const;
};

// The tree under a folder of the host; "/" is the host itself.
class RootedFileSystem final : public FileSystem {
 public:
  explicit RootedFileSystem(const fs::path& root = "/");

  std::optional<std::string> real_path(const std::string& path) const override;
  Node node(const std::string& path) const override;
  std::shared_ptr<const ByteSource> open(const std::string& path) const override;
  Strings list(const std::string& folder) const override;

 private:
  std::string prefix_;
};

}  // namespace wheelyard
