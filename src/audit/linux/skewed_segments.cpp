#include "audit/linux/skewed_segments.hpp"

#include <fmt/core.h>

#include "audit/binaries.hpp"
#include "audit/linux/libc.hpp"

namespace wheelyard::audit {

bool cannot_be_mapped(const binary::SkewedSegment& segment, const binary::Binary& binary, const std::string& name) {
  if (segment.page > binary::smallest_page) return false;
  // glibc tests every segment of a library. musl and the kernel pass over one that takes nothing from the file.
  return !segment.is_empty || (!is_program(binary) && libc_of(binary, name) != Libc::musl);
}

std::string describe_skew(const binary::SkewedSegment& segment) {
  return fmt::format("has a segment whose offset {:#x} and address {:#x} disagree modulo a page of {} KiB",
                     segment.offset, segment.address, segment.page >> 10);
}

}  // namespace wheelyard::audit
