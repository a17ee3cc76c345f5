// The loader of the tag's C library must know every kind of relocation that a binary has.

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "audit/linux/libc_symbols.hpp"
#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// An older loader passes over DT_RELR, and the binary then crashes.
std::string relr_fault(const BuiltBinary& built, const audit::TagPolicy& tag) {
  if (!audit::has_unmarked_relr(built.slice)) return "";
  if (tag.libc == audit::Libc::musl) return tag.policy.level < 2 ? ", which musl 1.1 does not apply" : "";
  if (tag.libc != audit::Libc::glibc) return "";
  if (tag.policy.level < audit::first_glibc_with_relr) return ", which glibc applies only since 2.36";
  const bool needs_versions = std::ranges::any_of(
      built.slice.versions, [](const binary::SymbolVersion& version) { return !version.library.empty(); });
  return needs_versions && contains(built.slice.needed, "libc.so.6")
             ? " without the version GLIBC_ABI_DT_RELR, which glibc demands with them"
             : "";
}

}  // namespace

void bad_relocation(const JudgedWheel& wheel, Reporter& report) {
  if (!wheel.tag_policy) return;
  const audit::TagPolicy& tag = *wheel.tag_policy;
  for (const BuiltBinary& built : built_binaries(wheel)) {
    if (built.is_program() && !built.slice.interpreter) continue;  // a static program relocates itself
    const auto refuse = [&](const std::string& message, const char* hint) {
      report.add({.is_error = built.use != BuiltBinary::Use::unknown,
                  .kind = Kind::library,
                  .file = built.library.name,
                  .message = message,
                  .hint = hint});
    };
    const binary::Making& making = built.making;
    if (making.unknown_relocation != 0) {
      refuse(fmt::format("has a relocation of type {}, which the loader does not know", making.unknown_relocation),
             "compile all its objects with -fPIC, and link it again");
    }
    if (making.has_ifunc_relocations && tag.libc == audit::Libc::musl)
      refuse("has indirect functions, which musl does not support",
             "build it without the attributes ifunc and target_clones");
    if (making.has_android_relocations && tag.libc != audit::Libc::android)
      refuse("has relocations that are packed as only Android reads them", "link it without --pack-dyn-relocs");
    if (const std::string fault = relr_fault(built, tag); !fault.empty()) {
      refuse("has packed relocations (DT_RELR)" + fault,
             "link it without --pack-dyn-relocs; for glibc 2.36 and later, use -z pack-relative-relocs");
    }
  }
}

}  // namespace wheelyard::check::rules
