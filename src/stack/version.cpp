#include "stack/version.hpp"

#include "base/error.hpp"
#include "packaging/version.hpp"

namespace wheelyard::stack {
namespace {

std::string extended_label(const std::string& label, const std::string& addition) {
  const std::string normal = packaging::Version().with_local(addition).local;
  return label + (label.empty() || normal.empty() ? "" : ".") + normal;
}

}  // namespace

std::optional<std::string> version_in_file(std::string_view text) {
  text = without_bom(text);
  if (const auto whole = packaging::Version::try_parse(trim(text))) return whole->to_string();
  for (const std::string& line : split_lines(text)) {
    const std::string name = to_lower(line.substr(0, line.find_first_of(" :=")));
    const size_t open = line.find_first_of("'\"", line.find('='));
    if ((name != "__version__" && name != "version") || open == line.npos) continue;
    const std::string quoted = line.substr(open + 1, line.find(line[open], open + 1) - open - 1);
    if (const auto version = packaging::Version::try_parse(quoted)) return version->to_string();
  }
  return std::nullopt;
}

bool changes_version(const Versioning& rules, std::string_view channel) {
  return !rules.version.empty() || !rules.version_file.empty() || !rules.local_version.empty() ||
         rules.commit_label != 0 || (channel == "nightly" && rules.dated);
}

std::string stack_version(const Versioning& rules, const VersionInputs& inputs) {
  auto version = packaging::Version::parse(trim(rules.version.empty() ? inputs.source_version : rules.version));
  const bool nightly = inputs.channel == "nightly" && rules.dated;
  if (nightly) {
    const auto date = parse_unsigned(inputs.date);
    if (!date || inputs.date.size() != 8) throw Error("'" + inputs.date + "' is not a date in the form YYYYMMDD");
    // A main branch uses "a0" to mean "not yet released", which ".dev" already says. A real pre-release is kept.
    if (version.pre && version.pre->phase == "a" && version.pre->number == 0) version.pre.reset();
    version.dev = date;
  }
  // The source's local label is dropped for a nightly, and when the stack adds a label.
  if (nightly || !rules.local_version.empty() || rules.commit_label != 0) version.local.clear();
  if (inputs.differs_by_variant) version.local = extended_label(version.local, rules.local_version);
  if (rules.commit_label != 0) {
    if (inputs.commit.empty()) {
      throw UsageError("commit-label needs a commit, and this source has none",
                       "take the package from git, or set commit-label = 0");
    }
    version.local = extended_label(version.local, "git" + inputs.commit.substr(0, rules.commit_label));
  }
  return version.to_string();
}

StringMap version_variables(std::string_view version) {
  // PyTorch adds ".postN" for a build number above 1, and refuses a version without a number.
  return {{"BUILD_VERSION", std::string(version)},
          {"PYTORCH_BUILD_NUMBER", "1"},
          {"PYTORCH_BUILD_VERSION", std::string(version)}};
}

std::string pinned_version(const Settings& dependant, const Settings& needed, std::string_view needed_version) {
  if (dependant.pin_needs == "none") return {};
  const auto version = packaging::Version::parse(needed_version);
  // With "stable", the floor then takes the place of the pin on torch.
  const bool is_default = dependant.pin_needs.empty() || dependant.pin_needs == "stable";
  const bool exact = is_default ? needed.is_built() : dependant.pin_needs == "exact";
  return (exact ? version : version.without_local()).to_string();
}

}  // namespace wheelyard::stack
