// An installer makes a file executable only if the archive says so. pip also wants it to be marked as a regular file.

#include "binary/making.hpp"
#include "check/packed_files.hpp"
#include "check/rules/rules.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::check::rules {
namespace {

bool is_meant_to_run(const JudgedWheel& wheel, const wheel::Member& member) {
  if (!member.binary)
    return member.name().find(".data/scripts/") != std::string::npos && wheel::is_script(member.name()) &&
           start_of(wheel, member).starts_with("#!");
  const binary::Binary& binary = *member.binary;
  return binary.loadable && (audit::is_program(binary) || (binary.making && binary.making->is_executable)) &&
         !wheel::has_library_name(member.name(), wheel.format) && !is_test_data(member.name());
}

}  // namespace

void executable_bit(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.format == binary::Format::pe) return;
  for (const wheel::Member& member : wheel.contents.members) {
    const bool has_bit = (member.entry->mode & 0111) != 0;
    if ((has_bit && member.entry->is_marked_regular()) || member.entry->is_link() || !is_meant_to_run(wheel, member))
      continue;
    report.warning(
        Kind::archive, member.name(),
        has_bit ? "is a program, but is not marked as a regular file, so pip drops its executable bit"
                : "is a program, but has no executable bit, so it cannot be run once it is installed",
        "give it the mode 100755 in the archive; copying through a CI artifact or a zip file often loses that");
  }
}

}  // namespace wheelyard::check::rules
