#include "audit/providers/shippers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "audit/data/shippers.txt.hpp"
#include "audit/table.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {
namespace {

using packaging::Requirement;

const std::vector<Strings>& shipper_rows() {
  static const std::vector<Strings> rows = table_rows(data::shippers_txt);
  return rows;
}

// "libcudart.so.13" and "cudart64_13.dll" both give "cudart".
std::string plain_library_name(const std::string& library) {
  std::string name = to_lower(posix::name_of(library));
  name.erase(std::min({name.find('.'), name.find("64_"), name.size()}));
  return name.starts_with("lib") ? name.substr(3) : name;
}

// Reduced to what brings that row's project.
std::optional<Requirement> requirement_for(const Strings& row, const packaging::Metadata& metadata,
                                           const wheel::Wheel& wheel) {
  for (Requirement& requirement : active_requirements(metadata, wheel.name())) {
    const bool is_extra = requirement.project() == "cuda-toolkit" && contains(requirement.extras, row[2]);
    if (!is_extra && !matches_any({row[1], row[1] + "-cu[0-9]*"}, requirement.project())) continue;
    requirement.extras = is_extra ? Strings{row[2]} : Strings{};
    requirement.marker.reset();
    return std::move(requirement);
  }
  return std::nullopt;
}

std::string as_argument(const Requirement& requirement) {
  if (requirement.specifiers.empty() && requirement.url.empty()) return requirement.name + "==VERSION";
  return "'" + requirement.to_string() + "'";
}

Shipper framework_shipper(const Strings& row, const wheel::Wheel& wheel, const Packages& providers) {
  const std::string& project = row[1];
  if (const auto given = std::ranges::find(providers, project, &Package::project); given != providers.end()) {
    return {project,
            "another build of " + project + " than " + (*given)->label,
            {"give the one that the wheel was built against with ", Setting::against}};
  }
  const auto required = requirement_for(row, wheel.metadata(), wheel);
  const std::string argument = required ? as_argument(*required) : project + "==VERSION";
  return {project,
          project,
          {"bundle nothing of it, but name it with ", Setting::against,
           Message::if_available({", as in ", Setting::against_requirement, " " + argument})}};
}

std::optional<Shipper> toolkit_shipper(const Strings& row, const wheel::Wheel& wheel, const Packages& providers) {
  const auto is_given = [&](const Package* given) {
    return matches_any({row[1], row[1] + "-cu[0-9]*"}, given->project);
  };
  if (std::ranges::any_of(providers, is_given)) return std::nullopt;
  const auto shipper = [&](const Requirement& requirement, const std::string& requirer, const std::string& argument) {
    const std::string project = requirement.extras.empty() ? requirement.project() : row[1];
    return Shipper{project, fmt::format("{}, which {} requires as {}", project, requirer, requirement.to_string()),
                   Message::if_available({Setting::against_requirement, " " + argument + " fetches it"},
                                         {"name it with ", Setting::against})};
  };
  for (const Package* provider : providers) {
    if (const auto required = requirement_for(row, provider->metadata, wheel))
      return shipper(*required, provider->label, provider->project + "==" + provider->version.to_string());
  }
  const auto required = requirement_for(row, wheel.metadata(), wheel);
  return required ? std::optional(shipper(*required, "the wheel", as_argument(*required))) : std::nullopt;
}

}  // namespace

std::optional<Shipper> shipper_of(const std::string& library, const wheel::Wheel& wheel, const Packages& providers) {
  const std::string name = plain_library_name(library);
  const Strings* row = find_first(
      shipper_rows(), [&](const Strings& words) { return matches_any(Strings(words.begin() + 2, words.end()), name); });
  if (row == nullptr || (*row)[1] == wheel.name().project()) return std::nullopt;
  if ((*row)[0] == "framework") return framework_shipper(*row, wheel, providers);
  return toolkit_shipper(*row, wheel, providers);
}

bool is_known_framework(const std::string& project) {
  return std::ranges::any_of(shipper_rows(),
                             [&](const Strings& row) { return row[0] == "framework" && row[1] == project; });
}

Messages take_shipper_hints(Strings& libraries, const wheel::Wheel& wheel, const Packages& providers) {
  std::map<std::string, std::pair<Shipper, Strings>> by_project;
  for (const std::string& library : std::exchange(libraries, {})) {
    if (const auto shipper = shipper_of(library, wheel, providers)) {
      add_unique(by_project.try_emplace(shipper->project, *shipper, Strings()).first->second.second, library);
    } else {
      libraries.push_back(library);
    }
  }
  return mapped(by_project, [](const auto& entry) -> Message {
    const auto& [shipper, names] = entry.second;
    return {fmt::format("{} {} with {}: ", join(names, ", "), names.size() == 1 ? "comes" : "come", shipper.origin),
            shipper.remedy};
  });
}

Messages explain_missing(std::vector<RepairAction>& actions, const wheel::Wheel& wheel, const Packages& providers) {
  Strings missing;
  for (RepairAction& action : actions) {
    const auto shipper = action.action == "missing" ? shipper_of(action.library, wheel, providers) : std::nullopt;
    if (!shipper) continue;
    action.reason = "it comes with " + shipper->origin;
    missing.push_back(action.library);
  }
  return take_shipper_hints(missing, wheel, providers);
}

}  // namespace wheelyard::audit
