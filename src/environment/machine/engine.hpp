#pragma once

// Container engines and their images. Architectures are named as in wheel tags: x86_64, aarch64.

#include <map>
#include <optional>
#include <string>

#include "base/process/process.hpp"

namespace wheelyard::environment {

struct Engine {
  std::string name;  // docker, podman
  fs::path program;
  bool is_podman = false;  // also when it is installed under docker's name
  bool rootless = false;

  // Without root, docker can only show the caller as the container's root.
  bool shows_caller_as_root() const { return rootless && !is_podman; }
};

// The engine of that name; with none, $WHEELYARD_CONTAINER_ENGINE, else the first of docker and podman that answers.
// The answer is remembered. The error says what is wrong with each.
Engine find_engine(const std::string& name = {});

struct Image {
  std::string id;      // of its content: for cache keys, and to start it by
  std::string pinned;  // NAME@sha256:..., for the lock; just the name if no registry has it
  // Just pulled or pushed. A digest is no proof, since engines also give one to what they build.
  bool is_in_registry = false;
};

// The image if the engine has it for this architecture. Never fetches.
std::optional<Image> find_image(const Engine& engine, const std::string& name, const std::string& arch);
// The same, pulled if it is missing.
Image pull_image(const Engine& engine, const std::string& name, const std::string& arch, Log* log,
                 unsigned retries = 3);

// NAME@sha256:..., asked of the registry without an engine and without pulling. Nothing if it does not answer, or wants
// a login: then pull_image tells.
std::optional<std::string> pin_from_registry(const std::string& name);

struct ImageRecipe {
  fs::path dockerfile;
  fs::path context;
  std::map<std::string, std::string> args;
  std::string repository;
  std::string arch;
  std::vector<fs::path> left_out;  // absolute paths that never count as content, such as wheelyard's own output
};

// REPOSITORY:ARCH-DIGEST, where the digest covers the Dockerfile, its arguments and the files that it copies.
std::string image_name(const ImageRecipe& recipe);
// The image of that name: the engine's, else its registry's, else newly built.
Image build_image(const Engine& engine, const ImageRecipe& recipe, Log* log);
// Returns it with the registry's digest.
Image push_image(const Engine& engine, const std::string& name, const std::string& arch, Log* log,
                 unsigned retries = 3);

}  // namespace wheelyard::environment
