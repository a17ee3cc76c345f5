// On some architectures the kernel chooses the size of a page, and a binary that is laid out for smaller ones does not
// load.

#include <fmt/core.h>

#include <cstdint>

#include "binary/making.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

uint64_t largest_page_of(const audit::TagPolicy& tag) {
  if (tag.libc == audit::Libc::android) return tag.arch.ends_with("64") ? 16 << 10 : binary::smallest_page;
  if (tag.arch == "aarch64" || tag.arch.starts_with("ppc64")) return 64 << 10;
  return tag.arch == "loongarch64" ? 16 << 10 : binary::smallest_page;
}

}  // namespace

void page_size(const JudgedWheel& wheel, Reporter& report) {
  if (!wheel.tag_policy) return;
  const uint64_t page = largest_page_of(*wheel.tag_policy);
  // Static programs are in no graph.
  for (const wheel::Member* member : audit::binary_members(wheel.contents)) {
    const binary::Binary& binary = *member->binary;
    if (!binary.loadable || binary.platform.arch != wheel.tag_policy->arch || !binary.making) continue;
    const uint64_t alignment = binary.making->alignment;
    if (alignment < binary::smallest_page || alignment >= page) continue;
    report.warning(Kind::library, member->name(),
                   fmt::format("is laid out for pages of {} KiB, and may not load on {} systems with pages of {} KiB",
                               alignment >> 10, binary.platform.arch, page >> 10),
                   fmt::format("link it with -Wl,-z,max-page-size={0}; give patchelf --page-size {0}", page));
  }
}

}  // namespace wheelyard::check::rules
