// ELF has one namespace, so the loader mixes an exported copy of the C++ runtime with the system's own.

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text/posix_path.hpp"
#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

// These are in every release, so they are not among those that manylinux's compilers add from libstdc++_nonshared.a.
bool is_of_cxx_runtime(const binary::Binary& binary, const binary::Symbol& symbol) {
  constexpr std::array<std::string_view, 4> names = {"__gxx_personality_v0", "__cxa_allocate_exception",
                                                     "_ZNSt6locale7classicEv", "_ZNSt8ios_base4InitC1Ev"};
  if (symbol.weak || !contains(names, symbol.name)) return false;
  // A version of the library's own keeps the copies apart.
  const binary::SymbolVersion* version = binary.version_of(symbol);
  return version == nullptr || version->name.starts_with("GLIBCXX") || version->name.starts_with("CXXABI");
}

}  // namespace

void static_cxx_runtime(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.format != binary::Format::elf) return;
  static const Strings runtimes = {"libstdc++*", "libc++*", "libsupc++*", "libcxxrt*", "lib?san*", "libclang_rt*"};
  for (const BuiltBinary& built : built_binaries(wheel)) {
    if (built.use == BuiltBinary::Use::program || matches_any(runtimes, posix::name_of(built.library.name))) continue;
    const auto is_leak = [&](const binary::Symbol& symbol) { return is_of_cxx_runtime(built.slice, symbol); };
    if (std::ranges::none_of(built.slice.exports, is_leak)) continue;
    report.warning(
        Kind::symbol, built.library.name,
        "exports a static copy of the C++ runtime (libstdc++ or libc++), which the loader mixes with any other copy",
        "link it with -Wl,--exclude-libs,ALL or a version script, or without -static-libstdc++");
  }
}

}  // namespace wheelyard::check::rules
