// glibc before 2.36 treats a library as absent if its ABI note asks for a newer kernel than the one that runs.

#include <fmt/core.h>

#include <cstdint>

#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// That of RHEL 7, Ubuntu 16.04 or RHEL 8, as 0xMMmm. 0 if no system of the tag is known to look at the note.
uint32_t oldest_kernel_of(const audit::TagPolicy& tag) {
  const unsigned glibc = tag.policy.level;
  if (glibc >= 36 || tag.arch == "riscv64" || tag.arch == "loongarch64") return 0;
  return glibc <= 17 ? 0x030a : glibc < 28 ? 0x0404 : 0x0412;
}

}  // namespace

void kernel_version(const JudgedWheel& wheel, Reporter& report) {
  if (!is_for_libc(wheel, audit::Libc::glibc)) return;
  const uint32_t oldest = oldest_kernel_of(*wheel.tag_policy);
  for (const BuiltBinary& built : built_binaries(wheel)) {
    const uint32_t wanted = built.making.min_kernel;
    if (oldest == 0 || wanted <= oldest) continue;
    report.warning(Kind::tag, built.library.name,
                   fmt::format("asks for Linux {}.{}, but systems that take the tag may run {}.{}", wanted >> 8,
                               wanted & 255, oldest >> 8, oldest & 255),
                   "build it for an older kernel, or remove the note with strip --remove-section=.note.ABI-tag");
  }
}

}  // namespace wheelyard::check::rules
