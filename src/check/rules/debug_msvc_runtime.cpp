// A binary must not need the debug build of Microsoft's runtime, whether or not the wheel ships that.

#include "audit/windows/msvc_runtime.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void debug_msvc_runtime(const JudgedWheel& wheel, Reporter& report) {
  if (wheel.format != binary::Format::pe) return;
  for (const auto& [graph, need] : wheel.needs) {
    if (const auto fault = audit::debug_msvc_runtime_fault(need))
      report.warning(Kind::library, need.requester->name, *fault, audit::debug_msvc_runtime_hint);
  }
}

}  // namespace wheelyard::check::rules
