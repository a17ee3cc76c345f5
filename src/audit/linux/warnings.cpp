#include "audit/linux/warnings.hpp"

#include <string>

namespace wheelyard::audit {
namespace {

Message unmatched_exclude_warning(const Survey& survey, const std::string& pattern) {
  Strings names;
  Strings similar;
  for (const Graph& graph : survey.graphs) {
    for (const Need& need : graph.needs()) {
      add_unique(names, need.name);
      // The usual mistakes are to leave off the version, and to give the file's real name instead of the needed one.
      if (glob_match(pattern + ".*", need.name) || pattern.starts_with(need.name + ".")) add_unique(similar, need.name);
    }
  }
  if (const auto misspelt = similar.empty() && !contains(pattern, '*') ? nearest(pattern, names) : std::nullopt) {
    // Names as short as "libc" and "libm" are all near one another.
    if (misspelt->substr(0, misspelt->find('.')).size() > 4) similar.push_back(*misspelt);
  }
  return {Setting::exclude, " " + pattern + " matched nothing",
          similar.empty() ? "" : "; the wheel needs " + join(similar, ", ")};
}

}  // namespace

bool needs_executable_stack(const binary::Binary& binary) {
  return binary.executable_stack && !is_program(binary);
}

Messages survey_warnings(const Survey& survey, const Strings& exclude) {
  Messages warnings(survey.warnings.begin(), survey.warnings.end());
  for (const std::string& pattern : exclude) {
    if (!survey.loader->has_matched(pattern)) add_once(warnings, unmatched_exclude_warning(survey, pattern));
  }
  for (const Library* library : survey.binaries) {
    if (needs_executable_stack(*library->binary)) warnings.emplace_back(library->name + " " + executable_stack_warning);
  }
  return warnings;
}

}  // namespace wheelyard::audit
