// glibc's dlopen refuses a program, a library that was linked to forbid it, and a header that is not quite Linux's.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "base/text/posix_path.hpp"
#include "check/built_binaries.hpp"
#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

struct GlibcRefusal {
  std::string why;
  const char* hint = "";
};

GlibcRefusal glibc_refusal(const BuiltBinary& built, const audit::TagPolicy& tag) {
  constexpr unsigned first_glibc_with_any_alignment = 35;
  if (built.is_program()) return {};  // the kernel loads that
  if (!built.making.header_fault.empty()) return {built.making.header_fault, "link it with a toolchain for Linux"};
  if (built.making.is_executable) return {"it is linked as a program", "link it with -shared, and without -pie"};
  if (built.making.forbids_dlopen && built.use != BuiltBinary::Use::program)
    return {"it is marked as not to be opened with dlopen", "link it without -z nodlopen"};
  const uint64_t alignment = built.making.alignment;
  if (alignment != 0 && alignment < binary::smallest_page && tag.policy.level < first_glibc_with_any_alignment &&
      built.use != BuiltBinary::Use::program) {
    return {"a segment is aligned to less than a page, which it allows only since 2.35",
            "link it without -N, -n or a max-page-size below 4096"};
  }
  return {};
}

}  // namespace

void not_loadable(const JudgedWheel& wheel, Reporter& report) {
  if (!is_for_libc(wheel, audit::Libc::glibc) || is_for_unknown_system(wheel)) return;
  const std::vector<BuiltBinary> all = built_binaries(wheel);
  for (const BuiltBinary& built : all) {
    const GlibcRefusal refusal = glibc_refusal(built, *wheel.tag_policy);
    if (refusal.why.empty()) continue;
    // A wheel may have a library once for each of several systems.
    const auto stands_in = [&](const BuiltBinary& other) {
      return posix::name_of(other.library.name) == posix::name_of(built.library.name) &&
             glibc_refusal(other, *wheel.tag_policy).why.empty();
    };
    report.add({.is_error = built.use != BuiltBinary::Use::unknown && std::ranges::none_of(all, stands_in),
                .kind = Kind::library,
                .file = built.library.name,
                .message = "cannot be loaded by glibc, because " + refusal.why,
                .hint = refusal.hint});
  }
}

}  // namespace wheelyard::check::rules
