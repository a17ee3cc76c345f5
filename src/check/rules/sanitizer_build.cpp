// These sanitizers must be in a process from its start, so a plain Python cannot load a library that uses one.

#include <array>
#include <string_view>

#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void sanitizer_build(const JudgedWheel& wheel, Reporter& report) {
  constexpr std::array<std::string_view, 4> starters = {"__asan_init", "__hwasan_init", "__msan_init", "__tsan_init"};
  for (const BuiltBinary& built : built_binaries(wheel)) {
    const binary::Symbol* starter = find_first(built.slice.imports, [&](const binary::Symbol& symbol) {
      return !symbol.weak && contains(starters, symbol.name);
    });
    if (starter == nullptr || built.use == BuiltBinary::Use::program) continue;
    report.warning(Kind::library, built.library.name,
                   "is built with a sanitizer (it calls " + starter->name + "), and works only if that is preloaded",
                   "build it without -fsanitize");
  }
}

}  // namespace wheelyard::check::rules
