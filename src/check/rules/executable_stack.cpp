// A library that asks for an executable stack does not load on a recent glibc.

#include "audit/binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void executable_stack(const JudgedWheel& wheel, Reporter& report) {
  for (const Library* library : wheel.binaries) {
    if (audit::needs_executable_stack(*library->binary))
      report.warning(Kind::library, library->name, audit::executable_stack_warning,
                     "an assembly file needs a .note.GNU-stack section");
  }
}

}  // namespace wheelyard::check::rules
