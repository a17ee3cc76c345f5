#pragma once

// A tool is something that wheelyard obtains for a step: a Python, the compilers of a toolchain, or the libraries of
// the oldest system that a toolchain's tag promises. A request is looked up once, and the lock holds the files that
// were found. Those files alone decide what is installed.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::environment {

struct ToolRequest {
  enum class Kind { conda_python, uv_python, compilers, oldest_system };

  Kind kind = Kind::conda_python;
  std::string platform;   // of the cell: manylinux_aarch64
  std::string python;     // 3.13t; only for a Python
  std::string toolchain;  // manylinux_2_28; for a Python it may be empty

  std::string arch() const;
  // The platform of the Python that serves the cell. Nobody offers a universal2 one, and either half can build both.
  std::string python_platform() const;
  // "2.28": what the toolchain promises, and what a Python must run on.
  std::string glibc() const;
  // GNU's name for the target, with which conda-forge's compilers and their folders are named.
  std::string triple() const { return arch() + "-conda-linux-gnu"; }
  // Its key in the lock, which also serves in messages.
  std::string name() const;
};

struct ToolFile {
  std::string name;  // of the exact build: python-3.12.13-h91f4b29_0_cpython
  std::string url;
  std::string sha256;
  uint64_t size = 0;

  bool operator==(const ToolFile&) const = default;
};

struct Tool {
  ToolRequest request;
  std::vector<ToolFile> files;  // the one that the tool is named after comes first

  // The main build and a digest of all files, without a path or an address: for cache keys.
  std::string identity() const;
};

// What one step is given. All are absent for a step that takes everything from its machine.
struct StepTools {
  std::string toolchain;
  bool is_emulated = false;  // the cell is of another architecture than this machine
  std::optional<Tool> python;
  std::optional<Tool> compilers;
  std::optional<Tool> oldest_system;
  std::optional<Tool> oldest_python;  // runs on the oldest system, if `python` is the host's
};

// The architecture that a toolchain's compilers run on.
std::string compiler_host_arch();

}  // namespace wheelyard::environment
