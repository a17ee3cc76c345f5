// A library must have code for each architecture on which one of the wheel's binaries takes symbols from it. A
// universal macOS binary can be linked to a library that is not universal.

#include <fmt/core.h>

#include <algorithm>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

bool imports_from(const binary::Binary& binary, const std::string& library) {
  return std::ranges::any_of(binary.imports, [&](const binary::Symbol& symbol) {
    return !symbol.weak && binary.version_of(symbol) != nullptr && binary.version_of(symbol)->library == library;
  });
}

}  // namespace

void library_architecture(const JudgedWheel& wheel, Reporter& report) {
  for (const auto& [graph, need] : wheel.needs) {
    if (need.library == nullptr) continue;
    for (const binary::Binary* slice : wheel.slices_of(*need.requester)) {
      const std::string& arch = slice->platform.arch;
      if (need.library->binary->for_arch(arch) != nullptr || !imports_from(*slice, need.name)) continue;
      report.error(Kind::library, need.requester->name,
                   fmt::format("needs {}, which has no code for {}", wheel.label_of(*need.library), arch),
                   "build that library for every architecture of the wheel");
    }
  }
}

}  // namespace wheelyard::check::rules
