#include "stack/targets.hpp"

#include <fmt/core.h>

#include <map>
#include <string>

#include "binary/device/gpu_list.hpp"

namespace wheelyard::stack {

void add_target_variables(Settings& settings) {
  std::map<std::string, Strings> lists;
  for (const std::string& target : settings.targets) {
    const binary::device::Gpu gpu = binary::device::parse_gpu(target);
    if (gpu.vendor == binary::device::Vendor::amd) add_unique(lists["PYTORCH_ROCM_ARCH"], gpu.name);
    if (gpu.vendor != binary::device::Vendor::nvidia) continue;
    // sm_90a names the same GPU as sm_90, but a build that asks for it can use more instructions.
    const std::string written = to_lower(trim(target));
    const std::string suffix = is_digit(written.back()) ? "" : written.substr(written.size() - 1);
    add_unique(lists["TORCH_CUDA_ARCH_LIST"], fmt::format("{}.{}{}", gpu.arch / 10, gpu.arch % 10, suffix));
    // Without "-real", CMake adds PTX for every one.
    add_unique(lists["CUDAARCHS"], fmt::format("{}{}-real", gpu.arch, suffix));
  }
  for (const auto& [name, values] : lists) {
    if (contains(settings.pass_env, name) || contains(settings.secrets, name)) continue;
    settings.build.env.try_emplace(name, Template(join(values, ";")));
  }
}

Strings targets_to_check(const Settings& settings) {
  const auto kept = binary::device::parse_gpus(settings.repair.keep_targets);
  Strings targets = filtered(settings.targets, [&](const std::string& target) {
    return find_by(kept, &binary::device::Gpu::vendor, binary::device::parse_gpu(target).vendor) == nullptr;
  });
  // Without `targets`, a package that a variant's `repair.keep-targets` reaches may well have no device code.
  if (!settings.targets.empty()) append(targets, settings.repair.keep_targets);
  return targets;
}

}  // namespace wheelyard::stack
