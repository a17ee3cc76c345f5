#pragma once

// The libraries of the machine that a wheel was built on.

#include <map>
#include <memory>

#include "audit/policy.hpp"
#include "base/io/file_system.hpp"
#include "binary/binary.hpp"

namespace wheelyard::audit {

struct SystemOptions {
  std::shared_ptr<const FileSystem> files;  // null: the host
  Strings library_path;                     // searched before the system's folders, as LD_LIBRARY_PATH is
  std::optional<Strings> system_folders;    // replaces those that the loader is configured with
};

struct SystemLibrary {
  std::string path;       // with the file's own links followed
  std::string real_path;  // with its folders' links followed too
  binary::Binary binary;
};

// Not for use from several threads.
class System {
 public:
  explicit System(SystemOptions options);

  const FileSystem& files() const { return *options_.files; }
  const Strings& library_path() const { return options_.library_path; }
  // Where that libc's loader looks last.
  Strings default_folders(Libc libc) const;
  // The minor version of the machine's own musl, if that is its libc.
  std::optional<unsigned> musl_level() const;

  // The binary at this path; null if there is none. Throws if it is malformed.
  const SystemLibrary* library_at(const std::string& path);

 private:
  void read_loader_configuration(const std::string& path, Strings& folders, int depth) const;
  std::string follow_file_links(std::string path) const;

  SystemOptions options_;
  std::map<std::string, const SystemLibrary*> by_path_;
  std::map<std::string, SystemLibrary> by_real_path_;
};

// The libc that a binary shows it was built for.
std::optional<Libc> libc_of(const binary::Binary& binary, std::string_view file_name);

}  // namespace wheelyard::audit
