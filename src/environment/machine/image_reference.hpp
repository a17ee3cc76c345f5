#pragma once

#include <string>

namespace wheelyard::environment {

// An image's name, [REGISTRY/]REPOSITORY[:TAG][@DIGEST], read as docker reads it.
struct ImageReference {
  std::string written;  // the name without tag and digest
  std::string registry;
  std::string repository;
  std::string tag;
  std::string digest;
  bool names_registry = false;

  static ImageReference parse(const std::string& name);
  // With the registry spelt out, because podman has no default for it.
  std::string qualified() const;
};

// An engine's name for an architecture, as in linux/arm64.
std::string engine_platform(const std::string& arch);
bool needs_emulation(const std::string& arch);

}  // namespace wheelyard::environment
