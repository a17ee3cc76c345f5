#include "audit/warnings.hpp"

#include <fmt/core.h>

#include "base/text/posix_path.hpp"

namespace wheelyard::audit {
namespace {

Message unmatched_warning(const Survey& survey, const std::string& pattern) {
  Strings names;
  Strings near;
  for (const Tree& tree : survey.trees) {
    for (const Resolution& resolution : tree.resolutions) {
      add_unique(names, resolution.name);
      // The usual slips: leaving off the version, or giving the real file's name instead of the needed one.
      if (glob_match(pattern + ".*", resolution.name) || pattern.starts_with(resolution.name + "."))
        add_unique(near, resolution.name);
    }
  }
  if (const auto spelt =
          near.empty() && pattern.find('*') == std::string::npos ? nearest(pattern, names) : std::nullopt) {
    if (spelt->substr(0, spelt->find('.')).size() > 4) near.push_back(*spelt);
  }
  return {Setting::exclude, " " + pattern + " matched nothing",
          near.empty() ? "" : "; the wheel needs " + join(near, ", ")};
}

}  // namespace

std::string why_left_out(const Resolution& resolution) {
  if (resolution.state == Resolution::State::excluded) return excluded_reason;
  if (resolution.state == Resolution::State::driver) return driver_reason;
  return "only a link-only stub of it was found, at " + resolution.path;
}

std::optional<std::string> stack_warning(const std::string& name, const binary::Binary& binary) {
  if (!binary.executable_stack || binary.interpreter) return std::nullopt;
  return name +
         " asks for an executable stack, so glibc 2.41 and later will not load it; link it with -Wl,-z,noexecstack";
}

Messages survey_warnings(const Survey& survey, const Strings& exclude) {
  Messages warnings(survey.warnings.begin(), survey.warnings.end());
  for (const std::string& pattern : exclude) {
    if (!contains(survey.used_excludes, pattern)) add_once(warnings, unmatched_warning(survey, pattern));
  }
  for (const Library* file : survey.binaries) {
    if (const auto warning = stack_warning(file->name, *file->binary)) warnings.push_back(*warning);
  }
  return warnings;
}

Strings duplicate_warnings(const wheel::Contents& contents) {
  std::map<std::string, std::vector<const wheel::Member*>> by_hash;
  for (const wheel::Member& member : contents.members) {
    if (member.binary && member.binary->dynamic) by_hash[member.sha256].push_back(&member);
  }
  Strings warnings;
  for (const auto& [hash, copies] : by_hash) {
    if (copies.size() < 2) continue;
    Strings names;
    for (const wheel::Member* copy : copies) names.push_back(copy->name());
    warnings.push_back(fmt::format("one library is shipped {} times, wasting {} when installed: {}", copies.size(),
                                   human_size(copies[0]->entry->size * (copies.size() - 1)), join(names, ", ")));
  }
  return warnings;
}

}  // namespace wheelyard::audit
