// A library must have code for each architecture on which one of the wheel's binaries takes symbols from it. A
// universal macOS binary can be linked to a library that is not universal. One that Python code opens needs them all.

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/text/posix_path.hpp"
#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

bool imports_from(const binary::Binary& binary, const std::string& library) {
  return std::ranges::any_of(binary.imports, [&](const binary::Symbol& symbol) {
    return !symbol.weak && binary.version_of(symbol) != nullptr && binary.version_of(symbol)->library == library;
  });
}

// Python code chooses among libraries that are named so.
bool is_named_after_a_machine(const std::string& path) {
  return mentions_any(to_lower(path), {"32", "64", "86", "arm", "ppc", "s390"});
}

void judge_opened_libraries(const JudgedWheel& wheel, const std::string& arch, Reporter& report) {
  const audit::Members members = audit::binary_members(wheel.contents);
  const auto fits = [&](const wheel::Member* member) {
    return member->binary->terms.managed || member->binary->for_arch(arch) != nullptr;
  };
  // A program for another architecture may run all the same, and load the library.
  const auto is_foreign_program = [&](const wheel::Member* member) {
    return audit::is_program(*member->binary) && !fits(member);
  };
  const auto is_module = [](const wheel::Member* member) { return audit::is_module(member->name(), *member->binary); };
  const bool has_code = std::ranges::any_of(members, fits);
  // false-tag has a wheel whose modules do not fit, and on Linux any wheel in which nothing does.
  if (!has_code && (wheel.format == binary::Format::elf || std::ranges::any_of(members, is_module))) return;
  if (std::ranges::any_of(members, is_foreign_program)) return;
  for (const wheel::Member* member : members) {
    const std::string& path = member->name();
    if (fits(member) || !member->binary->dynamic || is_module(member) || !is_named_as_library(wheel, path) ||
        is_test_data(path) || (has_code && is_named_after_a_machine(path))) {
      continue;
    }
    const std::string name = posix::name_of(path);
    const auto stands_in = [&](const wheel::Member* other) {
      return posix::name_of(other->name()) == name && fits(other);
    };
    if (std::ranges::any_of(members, stands_in)) continue;
    const bool is_opened = wheel.python_code_mentions(name);
    if (has_code && !is_opened) continue;
    report.add({.is_error = !has_code && is_opened,
                .kind = Kind::library,
                .file = path,
                .message = "has no code for " + arch + ", so Python cannot open it there",
                .hint = "build that library for every architecture of the wheel"});
  }
}

}  // namespace

void library_architecture(const JudgedWheel& wheel, Reporter& report) {
  if (!is_for_any_system(wheel)) {
    for (const std::string& arch : wheel.archs) judge_opened_libraries(wheel, arch, report);
  }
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
