#pragma once

// Accelerators by name, and the one answer to whether an entry runs on one.

#include "binary/device/code.hpp"

namespace wheelyard::binary::device {

struct Gpu {
  Vendor vendor = Vendor::nvidia;
  std::string name;   // sm_90, gfx90a, gfx90a:xnack+, pvc, ascend910b
  unsigned arch = 0;  // NVIDIA only: 90

  bool operator==(const Gpu&) const = default;
};

// Also takes "9.0", and "sm_90a" for the GPU that runs such code. Throws a UsageError for a name of no known form.
Gpu parse_gpu(std::string_view name);

// The models that the rules are known to hold for, oldest first.
const std::vector<Gpu>& known_gpus(Vendor vendor);

// `unsure` is for an entry of an unknown kind, a GPU that is not known, and NVIDIA's embedded GPUs, which are not
// promised to run cubins for others.
enum class Fit : uint8_t { no, unsure, yes };
Fit fit(const Entry& entry, const Gpu& gpu);

// The driver for a version of CUDA: "580", or "CUDA 13.5" if its number is not known here. Empty for none.
std::string driver_name(CudaVersion version);
std::string cuda_name(CudaVersion version);  // "13.0"

}  // namespace wheelyard::binary::device
