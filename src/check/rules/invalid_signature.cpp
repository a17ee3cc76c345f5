// On arm64, macOS kills a process that maps code without a signature, or a page that does not match its signature. On
// x86-64 it does the latter only to some processes, such as those with the hardened runtime.

#include <fmt/core.h>

#include "check/intended_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void invalid_signature(const JudgedWheel& wheel, Reporter& report) {
  for (const Library* library : wheel.binaries) {
    for (const binary::Binary* slice : wheel.slices_of(*library)) {
      if (slice->terms.signature_fault.empty()) continue;
      const std::string& arch = slice->platform.arch;
      const bool enforced = arch == "arm64";
      report.add(
          {.is_error = enforced && is_meant_to_load(wheel, *library),
           .kind = Kind::archive,
           .file = library->name,
           .message = fmt::format("{}, so macOS {} not load it on {}", slice->terms.signature_fault,
                                  enforced ? "will" : "may", arch),
           .hint = {"run `codesign --force --sign -` on it after the last edit; ", Setting::repair, " also signs it"},
           .cause = "no valid signature for " + arch});
    }
  }
}

}  // namespace wheelyard::check::rules
