#pragma once

// The machine that a wheel was built on, from which a repair takes the libraries that it bundles. It may be the host,
// a sysroot or a container.

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "audit/graph/graph.hpp"
#include "base/io/file_system.hpp"

namespace wheelyard::audit {

struct BuildMachineOptions {
  std::shared_ptr<const FileSystem> files;  // null: the host
  Strings library_path;                     // searched before the system's folders, as LD_LIBRARY_PATH is
  std::optional<Strings> system_folders;    // replaces the folders that ld.so is configured with
};

// Not for use from several threads.
class BuildMachine {
 public:
  explicit BuildMachine(BuildMachineOptions options);
  virtual ~BuildMachine() = default;

  const FileSystem& files() const { return *options_.files; }
  const BuildMachineOptions& options() const { return options_; }

  // Null unless the path leads to a binary in that format. Throws if the binary is malformed.
  const Library* library_at(const std::string& path, binary::Format format = binary::Format::elf);

 protected:
  virtual std::optional<binary::Binary> read(const std::string& real_path, binary::Format format) const;

 private:
  struct Entry {
    binary::Binary binary;
    Library library;
  };

  std::string follow_file_links(std::string path) const;

  BuildMachineOptions options_;
  std::map<std::string, const Library*> by_path_;
  std::map<std::string, Entry> by_identity_;
};

}  // namespace wheelyard::audit
