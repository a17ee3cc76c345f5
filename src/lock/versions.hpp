#pragma once

// Finds the version that a package's wheel gets, from its source and the lock. The rules are in stack/version.hpp.

#include <optional>
#include <string>

#include "lock/input_resolver.hpp"

namespace wheelyard::lock {

// The version that the stack file or the source states; empty if only a build can tell. Nothing while unresolved.
std::optional<std::string> stated_version(InputResolver& resolver, const stack::PackageInCell& package);

// The rules applied to `source_version`. `labelled` is false for a wheel that gets no label of its variant.
std::string version_after_rules(InputResolver& resolver, const stack::PackageInCell& package,
                                const std::string& source_version, bool labelled);

// For cache keys: the version that is offered to the build, or the rules that will give it. Empty if the rules leave
// the source's version alone.
std::optional<std::string> version_input(InputResolver& resolver, const stack::PackageInCell& package);

// Whether the stack file gives the package other metadata in another variant. Labels in pins are not considered. The
// answer does not depend on which cells are selected, so every machine gets the same one.
bool metadata_differs_by_variant(InputResolver& resolver, const stack::PackageInCell& package);

}  // namespace wheelyard::lock
