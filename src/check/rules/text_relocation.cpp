// To relocate code, the loader must make it writable, which hardened systems forbid.

#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void text_relocation(const JudgedWheel& wheel, Reporter& report) {
  for (const BuiltBinary& built : built_binaries(wheel)) {
    if (!built.making.has_text_relocations) continue;
    report.warning(Kind::library, built.library.name,
                   "has relocations in its code, which SELinux and Android may refuse",
                   "compile all its objects, also those in assembly, as position-independent code");
  }
}

}  // namespace wheelyard::check::rules
