#include "stack/settings.hpp"

namespace wheelyard::stack {

std::vector<const Test*> tests_of(const Settings& settings) {
  std::vector<const Test*> tests;
  for (const Test& test : settings.tests) {
    const bool has_content =
        !test.imports.empty() || !test.command.empty() || !test.probe.empty() || !test.report.empty();
    if (!settings.source_only && (settings.is_built() || has_content)) tests.push_back(&test);
  }
  return tests;
}

}  // namespace wheelyard::stack
