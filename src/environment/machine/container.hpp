#pragma once

#include <memory>
#include <string>
#include <vector>

#include "environment/machine/engine.hpp"
#include "environment/machine/machine.hpp"

namespace wheelyard::environment {

struct Mount {
  fs::path host;
  std::string target;  // empty: the same path
  bool read_only = false;
};

struct ContainerSpec {
  Engine engine;
  std::string image;  // a name, which is pulled if missing
  std::string arch;   // another than the host's runs through emulation
  std::vector<Mount> mounts;
  Strings devices;  // paths, with wildcards in the last part, or CDI names such as nvidia.com/gpu=all
  Strings options;  // more arguments for `docker run`
};

// Starts a container that runs as the caller and is removed with the result. `scratch` is a mounted folder that only
// this container uses: a container that a killed run left there is replaced.
std::unique_ptr<Machine> start_container(const ContainerSpec& spec, const fs::path& scratch, Log* log);

// The kind of trace (see base/traces.hpp) that a container has, and how to remove one by its text.
constexpr const char* container_trace = "container";
void remove_left_container(const std::string& trace);

// The devices of the list that this machine lacks.
Strings missing_devices(const Strings& devices);

}  // namespace wheelyard::environment
