#include "packaging/distribution_name.hpp"

#include "base/error.hpp"
#include "packaging/name.hpp"
#include "packaging/scanner.hpp"

namespace wheelyard::packaging {

std::string sdist_file_name(std::string_view project, const Version& version) {
  return escape_name(project) + "-" + version.to_string() + std::string(sdist_suffix);
}

std::optional<WheelName> try_parse_distribution_name(std::string_view file_name) {
  for (const std::string_view suffix : {sdist_suffix, std::string_view(".zip")}) {
    if (!file_name.ends_with(suffix)) continue;
    const std::string_view stem = file_name.substr(0, file_name.size() - suffix.size());
    const size_t dash = stem.rfind('-');
    if (dash == std::string_view::npos || !is_valid_name(stem.substr(0, dash)) || trim(stem) != stem) break;
    if (const auto version = Version::try_parse(stem.substr(dash + 1)))
      return WheelName{std::string(stem.substr(0, dash)), *version, "", {"py3"}, {"none"}, {"any"}, ""};
  }
  return WheelName::try_parse(file_name);
}

WheelName parse_distribution_name(std::string_view file_name) {
  if (!file_name.ends_with(sdist_suffix) && !file_name.ends_with(".zip")) return WheelName::parse(file_name);
  if (auto name = try_parse_distribution_name(file_name)) return *name;
  throw Error(in_quotes(file_name) + " is not an sdist's file name", "an sdist is named NAME-VERSION.tar.gz");
}

}  // namespace wheelyard::packaging
