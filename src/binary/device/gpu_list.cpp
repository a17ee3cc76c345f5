#include "binary/device/gpu_list.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::binary::device {

std::vector<Gpu> parse_gpus(std::span<const std::string> texts) {
  std::vector<Gpu> gpus;
  for (const std::string& text : texts) {
    // An empty flag must be refused, or an unset variable in a script would turn a check off.
    for (const std::string& name : text.empty() ? Strings{text} : split(text, ',')) {
      if (const Gpu gpu = parse_gpu(name); !contains(gpus, gpu)) gpus.push_back(gpu);
    }
  }
  return gpus;
}

std::vector<Gpu> parse_gpus_to_keep(std::span<const std::string> texts) {
  std::vector<Gpu> gpus = parse_gpus(texts);
  for (const Gpu& gpu : gpus) {
    if (gpu.vendor == Vendor::nvidia || gpu.vendor == Vendor::amd) continue;
    throw UsageError(fmt::format("the code for '{}' cannot be pruned", gpu.name),
                     "name only GPUs of NVIDIA and AMD; the code for other vendors stays as it is");
  }
  return gpus;
}

std::string names_of(std::span<const Gpu> gpus) {
  return join(mapped(gpus, &Gpu::name), ", ");
}

std::string targets_in(std::span<const Share> shares) {
  constexpr size_t most_named = 16;
  if (shares.size() <= most_named) return join(mapped(shares, &Share::target), ", ");
  return fmt::format("{} and {} more", join(mapped(shares.first(most_named), &Share::target), ", "),
                     shares.size() - most_named);
}

}  // namespace wheelyard::binary::device
