#pragma once

// Requirements on other projects, and editing the Requires-Dist fields that hold them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "packaging/marker.hpp"
#include "packaging/metadata.hpp"
#include "packaging/specifier.hpp"

namespace wheelyard::packaging {

// A PEP 508 requirement: name[extras] followed by specifiers or "@ url", then "; marker".
struct Requirement {
  std::string name;  // as written; see `project`
  Strings extras;
  SpecifierSet specifiers;
  std::string url;
  std::optional<Marker> marker;

  static Requirement parse(std::string_view text);
  // The normalised name.
  std::string project() const;
  // False only if the marker is sure not to hold.
  bool may_apply(const MarkerEnvironment& environment) const {
    return !marker || marker->evaluate(environment) != false;
  }
  std::string to_string() const;
};

// The normalised name that a requirement starts with, however malformed the rest.
std::string project_required_by(std::string_view text);

// The Requires-Dist fields.
std::vector<Requirement> requirements_of(const Metadata& metadata);

// Makes every requirement on `name` ask for exactly `version`, in place, keeping its extras and marker. One is added
// if there is none, or if only extras ask for the project. Pass `version.without_local()` for a public pin.
void pin_requirement(Metadata& metadata, std::string_view name, const Version& version);

// The oldest release that a wheel works with.
struct Floor {
  std::string name;
  Version lowest;
  Version built_on;
};

// Like pin_requirement, with ">=". A bound or an exclusion that the requirement has stays, if it narrows the choice
// further and admits the release that the wheel was built on.
void require_floor(Metadata& metadata, const Floor& floor);

// Removes every requirement on a project whose name matches the pattern, and returns how many there were.
size_t remove_requirement(Metadata& metadata, std::string_view pattern);

}  // namespace wheelyard::packaging
