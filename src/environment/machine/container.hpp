#pragma once

// A docker or podman container as a Machine.

#include <memory>
#include <string>
#include <vector>

#include "environment/machine/engine.hpp"
#include "environment/machine/machine.hpp"

namespace wheelyard::environment {

struct Mount {
  std::string host;
  std::string target;  // empty: the same path
  bool read_only = false;

  // Such a folder is an output of the step, and starts empty.
  bool is_named_as_cache() const;
};

struct ContainerSpec {
  Engine engine;
  std::string image;  // a name, which is pulled if missing
  std::string arch;   // if it is not the host's, the container is emulated
  std::vector<Mount> mounts;
  Strings devices;  // paths, with wildcards in the last part, or CDI names such as nvidia.com/gpu=all
  Strings options;  // more arguments for `docker run`
};

// Starts a container that runs as the calling user. Destroying the result removes it. Its name is derived from
// `scratch`, a mounted folder that only this container uses, so one that a killed run left behind is replaced.
std::unique_ptr<Machine> start_container(const ContainerSpec& spec, const fs::path& scratch, Log* log);

// A container is recorded as a trace of this kind, so that a later run can remove it after a crash.
constexpr const char* container_trace = "container";
void remove_left_container(const std::string& trace);

// The devices of the list that this machine lacks.
Strings missing_devices(const Strings& devices);

}  // namespace wheelyard::environment
