// A loader maps whole pages, so a segment's offset and its address must lie at the same place in one.

#include "audit/linux/skewed_segments.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void segment_alignment(const JudgedWheel& wheel, Reporter& report) {
  for (const Library* library : wheel.binaries) {
    for (const binary::SkewedSegment& segment : library->binary->skewed_segments) {
      const bool is_error = audit::cannot_be_mapped(segment, *library->binary, library->name);
      report.add({.is_error = is_error,
                  .kind = Kind::archive,
                  .file = library->name,
                  .message = audit::describe_skew(segment) +
                             (is_error ? ", so it does not load" : ", which some systems refuse"),
                  .hint = audit::skew_hint});
    }
  }
}

}  // namespace wheelyard::check::rules
