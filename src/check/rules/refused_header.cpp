// Windows and dyld check a file's headers before they map it. The readers in binary/ list what they would object to.

#include "check/intended_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void refused_header(const JudgedWheel& wheel, Reporter& report) {
  const std::string system = wheel.format == binary::Format::pe ? "Windows" : "current versions of macOS";
  for (const Library* library : wheel.binaries) {
    for (const binary::Binary* slice : wheel.slices_of(*library)) {
      for (const binary::HeaderFault& fault : slice->terms.header_faults) {
        report.add(
            {.is_error = fault.refused && is_meant_to_load(wheel, *library),
             .kind = Kind::archive,
             .file = library->name,
             .message = fault.text + ", so " + system + (fault.refused ? " will" : " may") + " not load it",
             .hint = "link it again; if a tool strips or edits it afterwards, update that tool or leave it out"});
      }
    }
  }
}

}  // namespace wheelyard::check::rules
