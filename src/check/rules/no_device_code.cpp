// A build that does not find its toolkit often falls back to the CPU, and succeeds.

#include <fmt/core.h>

#include "binary/device/gpu_list.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void no_device_code(const JudgedWheel& wheel, Reporter& report) {
  const auto gpus = binary::device::parse_gpus(wheel.options.targets);
  if (gpus.empty() || contains(wheel.wheel.name().platforms, "any") || !wheel.contents.device_files().empty()) return;
  report.error(
      Kind::library, "", fmt::format("has no device code, so no kernels for {}", names_of(gpus)),
      "see whether the build found its toolkit; if the wheel needs no kernels of its own, allow no-device-code");
}

}  // namespace wheelyard::check::rules
