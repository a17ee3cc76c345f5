#pragma once

// The accelerators that a flag or a setting names.

#include <span>
#include <string>
#include <vector>

#include "binary/device/gpu.hpp"

namespace wheelyard::binary::device {

// Each text is a name, or several with commas between. Drops repeats. Throws a UsageError as `parse_gpu` does.
std::vector<Gpu> parse_gpus(std::span<const std::string> texts);
// The same for the GPUs to prune for, which must be NVIDIA's or AMD's.
std::vector<Gpu> parse_gpus_to_keep(std::span<const std::string> texts);

// "sm_80, sm_90"
std::string names_of(std::span<const Gpu> gpus);

// The targets of a file's entries, as "sm_80, sm_90a, compute_90". A long list is cut short.
std::string targets_in(std::span<const Share> shares);

}  // namespace wheelyard::binary::device
