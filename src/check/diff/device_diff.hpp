#pragma once

// How the device code of two wheels differs: the GPUs that it runs on, the drivers that it needs, and its size.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/text/json_fwd.hpp"
#include "base/text/text.hpp"
#include "binary/device/coverage.hpp"

namespace wheelyard::check {

struct DeviceDiff {
  struct Target {
    std::string gpu;
    binary::device::Status before;
    binary::device::Status after;
  };
  struct Driver {
    std::string gpu;
    binary::device::CudaVersion before = 0;
    binary::device::CudaVersion after = 0;
  };
  struct Size {
    binary::device::Kind kind;
    std::string target;
    uint64_t before = 0;
    uint64_t after = 0;
  };

  std::vector<Target> lost;
  std::vector<Target> gained;
  Driver floor;                // of the whole wheel, so it names no GPU
  std::vector<Driver> raised;  // for GPUs that both wheels have code for
  std::vector<Size> sizes;     // the largest change first

  // The items of the text's sections.
  Strings target_lines() const;
  Strings driver_lines() const;
  Strings size_lines() const;
  Json json() const;
};

DeviceDiff diff_device_code(std::span<const binary::device::File> before, std::span<const binary::device::File> after);

// "+1.5 MB" or "-20 B"
std::string size_change(uint64_t before, uint64_t after);
inline uint64_t size_distance(uint64_t before, uint64_t after) {
  return before < after ? after - before : before - after;
}

}  // namespace wheelyard::check
