// The copy of Microsoft's C++ runtime that a binary gets must be as new as the toolset that built the binary.

#include "audit/windows/msvc_runtime.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void old_msvc_runtime(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.format != binary::Format::pe) return;
  for (const auto& [graph, need] : wheel.needs) {
    const auto fault = audit::old_msvc_runtime_fault(need);
    if (!fault) continue;
    report.add({.is_error = false,
                .kind = Kind::version,
                .file = need.requester->name,
                .message = *fault,
                .hint = audit::old_msvc_runtime_hint,
                .cause = wheel.label_of(*need.library) + " is too old"});
  }
}

}  // namespace wheelyard::check::rules
