#pragma once

// The files of a running container as a temporary image, from which other containers can start.

#include <string>

#include "base/os/interrupt.hpp"
#include "base/os/traces.hpp"
#include "environment/machine/engine.hpp"

namespace wheelyard::environment {

// Destroying it removes the image, so its containers must be gone by then.
class SavedImage {
 public:
  // Saves the container that start_container has started with this `scratch`.
  SavedImage(Engine engine, const fs::path& scratch, Log& log);
  ~SavedImage();
  SavedImage(const SavedImage&) = delete;
  SavedImage& operator=(const SavedImage&) = delete;

  const std::string& name() const { return name_; }

 private:
  InterruptScope scope_;
  Engine engine_;
  std::string name_;
  ScopedTrace trace_;
  ExitHandler removal_if_killed_;
};

// The image is recorded as a trace of this kind, so that a later run can remove it after a crash.
constexpr const char* saved_image_trace = "saved-image";
void remove_left_image(const std::string& trace);

// The name that start_container gives.
std::string container_name_for(const fs::path& scratch);

}  // namespace wheelyard::environment
