#pragma once

// The names that container engines give to images and architectures.

#include <string>

namespace wheelyard::environment {

// [REGISTRY/]REPOSITORY[:TAG][@DIGEST], parsed as docker does.
struct ImageReference {
  std::string written;  // the name without tag and digest
  std::string registry;
  std::string repository;
  std::string tag;
  std::string digest;
  bool names_registry = false;

  static ImageReference parse(const std::string& name);
  // The full name. podman has no default registry.
  std::string qualified() const;
};

// An engine's name for an architecture, as in linux/arm64.
std::string engine_platform(const std::string& arch);
bool needs_emulation(const std::string& arch);

}  // namespace wheelyard::environment
