// From macOS 15.4 on, dyld refuses a library that has the same LC_RPATH twice. Its sources exempt libraries from old
// SDKs, but which ones differs by release, so the SDK is not considered here. It checks only programs from SDK 26 on.

#include <set>
#include <string>

#include "check/intended_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void repeated_rpath(const JudgedWheel& wheel, Reporter& report) {
  for (const Library* library : wheel.binaries) {
    for (const binary::Binary* slice : wheel.slices_of(*library)) {
      std::set<std::string> seen;
      for (const std::string& entry : slice->run_paths) {
        if (seen.insert(entry).second) continue;
        report.add({.is_error = !slice->program && is_meant_to_load(wheel, *library),
                    .kind = Kind::library,
                    .file = library->name,
                    .message = "has the LC_RPATH " + entry + " twice, which macOS 15.4 and later can refuse",
                    .hint = {Setting::repair, " removes the second one"}});
      }
    }
  }
}

}  // namespace wheelyard::check::rules
