#pragma once

// Reads a machine's files by running shell commands on it. This is for a container whose files the host cannot see, as
// when the engine runs in a virtual machine.

#include <map>
#include <mutex>

#include "environment/machine/machine.hpp"

namespace wheelyard::environment {

// Each folder is listed once, by one command. Of the permissions, only "executable" is known.
class ShellFileSystem final : public FileSystem {
 public:
  explicit ShellFileSystem(const Machine& machine) : machine_(machine) {}

  Node node(const std::string& path) const override;
  std::shared_ptr<const ByteSource> open(const std::string& path) const override;
  Strings list(const std::string& folder) const override;

 private:
  using Listing = std::map<std::string, Node>;

  const Listing& listing(const std::string& folder) const;
  std::string output_of(const std::string& script, const std::string& path) const;

  const Machine& machine_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Listing> listings_;
};

}  // namespace wheelyard::environment
