// The kernel starts a script or a dynamic program through the file that it names, which must exist on a user's machine.

#include <optional>
#include <string>
#include <string_view>

#include "base/text/posix_path.hpp"
#include "check/built_binaries.hpp"
#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

std::string shebang_fault(std::string_view start) {
  // Installers replace a line that starts with "#!python".
  if (!start.starts_with("#!") || start.starts_with("#!python")) return "";
  const std::string_view line = start.substr(2, start.find('\n') - 2);
  if (line.ends_with('\r')) return "ends its #! line with CR LF, so the interpreter is not found";
  const std::string path(trim(line).substr(0, trim(line).find_first_of(" \t")));
  if (posix::name_of(path).starts_with("python"))
    return "is run by " + path + ", and not by the Python that it is installed for";
  return matches_any({"/bin/*", "/usr/bin/*"}, path) ? "" : "is run by " + path + ", which users may not have";
}

}  // namespace

void missing_interpreter(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.format == binary::Format::pe) return;
  for (const wheel::Member& member : wheel.contents.members) {
    if (member.binary || member.name().find(".data/scripts/") == std::string::npos) continue;
    if (const std::string fault = shebang_fault(start_of(wheel, member)); !fault.empty()) {
      report.warning(
          Kind::archive, member.name(), fault,
          "start a Python script with #!python, and any other with #!/bin/sh or #!/usr/bin/env; end its lines with LF");
    }
  }
  for (const BuiltBinary& built : built_binaries(wheel)) {
    const std::optional<std::string>& loader = built.slice.interpreter;
    if (!built.is_program() || !loader || matches_any({"/lib/ld*", "/lib64/ld*", "/system/bin/linker*"}, *loader))
      continue;
    report.warning(Kind::library, built.library.name,
                   "is started by " + *loader + ", which is not where systems have their loader",
                   "link it with the usual -dynamic-linker, or set that with patchelf --set-interpreter");
  }
}

}  // namespace wheelyard::check::rules
