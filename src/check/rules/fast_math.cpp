// A constructor that sets the floating-point mode changes the results of all other code in the process. Older compilers
// link one into a library that is built with -ffast-math.

#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void fast_math(const JudgedWheel& wheel, Reporter& report) {
  for (const BuiltBinary& built : built_binaries(wheel)) {
    if (built.making.changes_arithmetic.empty() || built.use == BuiltBinary::Use::program) continue;
    report.warning(Kind::library, built.library.name,
                   built.making.changes_arithmetic + " when it is loaded, also for Python and all other modules",
                   "link it without -ffast-math, -Ofast, -funsafe-math-optimizations and -mpc64, which add "
                   "crtfastmath.o or crtprec64.o");
  }
}

}  // namespace wheelyard::check::rules
