#pragma once

// Container engines, and finding, pulling, building and pushing their images. Architectures are named as in wheel tags:
// x86_64, aarch64.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/process/process.hpp"

namespace wheelyard::environment {

struct Engine {
  std::string name;  // docker, podman
  fs::path program;
  bool is_podman = false;  // also when it is installed under docker's name
  bool rootless = false;

  // Rootless docker can only map the calling user to the container's root.
  bool shows_caller_as_root() const { return rootless && !is_podman; }
  // The engine's program, followed by the arguments.
  Strings command(Strings arguments) const;
};

// The engine of that name. Without a name, $WHEELYARD_CONTAINER_ENGINE, or else the first of docker and podman that
// responds. The result is cached. The error says what is wrong with each engine.
Engine find_engine(const std::string& name = {});

struct Image {
  std::string id;      // the digest of its content: for cache keys, and to start containers from
  std::string pinned;  // NAME@sha256:..., for the lock; just the name if no registry has it
  // True if it was just pulled or pushed. Having a digest does not prove that, because engines also give one to images
  // that they build.
  bool is_in_registry = false;
};

// The image if the engine has it for this architecture. Never fetches.
std::optional<Image> find_image(const Engine& engine, const std::string& name, const std::string& arch);
// The same, pulled if it is missing.
Image pull_image(const Engine& engine, const std::string& name, const std::string& arch, Log* log,
                 unsigned retries = 3);

// Asks the registry for NAME@sha256:..., without an engine and without pulling. Returns nothing if the registry does
// not respond or refuses the engines' login; pull_image then finds the digest, or reports the error.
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
// The image named image_name(recipe): from the engine, or else from its registry, or else newly built.
// With `fresh` it is built even if it exists, and without the engine's cache of layers.
Image build_image(const Engine& engine, const ImageRecipe& recipe, Log* log, bool fresh);
// Returns the image, pinned to the registry's digest.
Image push_image(const Engine& engine, const std::string& name, const std::string& arch, Log* log, unsigned retries);

}  // namespace wheelyard::environment
