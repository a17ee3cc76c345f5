// dyld refuses code that was built for iOS or its simulator, although the architecture is the same. A wheel may carry
// such code as data, for the apps that it builds, so only what a module is or loads is judged.

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {

void other_apple_system(const JudgedWheel& wheel, Reporter& report) {
  const auto is_foreign = [](const binary::Binary* slice) { return !slice->terms.other_system.empty(); };
  for (const Graph& graph : wheel.graphs) {
    for (const Library* root : graph.roots()) {
      if (wheel.format != binary::Format::macho || !root->is_module()) continue;
      for (const Library* library : filtered(graph.closure(*root), &Library::in_wheel)) {
        for (const binary::Binary* slice : filtered(wheel.slices_of(*library), is_foreign)) {
          report.error(Kind::tag, library->name, "is built for " + slice->terms.other_system + ", not for macOS",
                       "build it with the SDK of macOS");
        }
      }
    }
  }
}

}  // namespace wheelyard::check::rules
