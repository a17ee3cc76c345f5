#pragma once

// The version that a unit's wheel gets. The rules are in stack/version.hpp.

#include <optional>
#include <string>

#include "lock/input_resolver.hpp"

namespace wheelyard::lock {

// The version that the stack file or the source states; empty if only a build can tell. Nothing while unresolved.
std::optional<std::string> stated_version(InputResolver& resolver, const stack::PackageInCell& unit);

// The rules applied to `source_version`. `labelled` is false for a wheel that gets no label of its variant.
std::string ruled_version(InputResolver& resolver, const stack::PackageInCell& unit, const std::string& source_version,
                          bool labelled);

// For cache keys: the version that is offered to the build, or the rules that will give it. Empty if the rules leave
// the source's version alone.
std::optional<std::string> version_input(InputResolver& resolver, const stack::PackageInCell& unit);

// Whether the package's metadata in this cell differs from that in another variant's. It depends on the stack file
// alone (labels in pins are the caller's to add), so a machine that builds one cell comes to the same answer as one
// that builds all.
bool metadata_differs_by_variant(InputResolver& resolver, const stack::PackageInCell& unit);

}  // namespace wheelyard::lock
