// A checkout without Git LFS has a short text in place of each large file, and a build packs that without complaint.

#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void lfs_pointer(const JudgedWheel& wheel, Reporter& report) {
  for (const wheel::Member& member : wheel.contents.members) {
    if (!is_lfs_pointer(wheel, member)) continue;
    report.add({.is_error = is_named_as_library(wheel, member.name()) && !is_test_data(member.name()),
                .kind = Kind::archive,
                .file = member.name(),
                .message = "is a Git LFS pointer, and not the file that it stands for",
                .hint = "run git lfs pull before the build"});
  }
}

}  // namespace wheelyard::check::rules
