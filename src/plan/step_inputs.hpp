#pragma once

// What goes into the cache keys. Planning and running use the same functions, so they cannot disagree.

#include <functional>
#include <optional>
#include <string>

#include "cache/inputs.hpp"
#include "lock/input_resolver.hpp"

namespace wheelyard::plan {

// The SHA-256 of a unit's finished wheel; nothing if it is yet to be built.
using WheelIdentity = std::function<std::optional<std::string>(const stack::PackageInCell&)>;

// The sources and the settings as written: what is the same on every machine, and for every Python unless the stack
// file makes it differ. Cells in which these are equal may share a wheel whose tags fit both.
cache::Inputs portable_inputs(lock::InputResolver& resolver, const stack::PackageInCell& unit);

cache::Inputs build_inputs(lock::InputResolver& resolver, const stack::PackageInCell& unit, cache::Inputs portable,
                           const WheelIdentity& identity);

// `built` stands for the wheel as it came from the build.
cache::Inputs repair_inputs(lock::InputResolver& resolver, const stack::PackageInCell& unit,
                            const std::optional<std::string>& built, const WheelIdentity& identity);

// What a test is told and where it runs; its wheels and requirements are the caller's to add.
cache::Inputs test_inputs(lock::InputResolver& resolver, const stack::PackageInCell& unit, const stack::Test& test);

// A digest of all that the stack file and the sources say about the finished wheel, the same on every machine.
// Empty while unresolved.
std::string recipe_digest(lock::InputResolver& resolver, const stack::PackageInCell& unit);

// The name of the input that stands for a needed package's wheel.
std::string need_input(const std::string& package);

// Whether it was found in the folders of a build, which are not kept for long.
bool is_in_build_tree(const report::BundledLibrary& library);

// The libraries in a repaired wheel whose originals on this machine are no longer the same, a line for each.
Strings changed_libraries(const stack::PackageInCell& unit, const std::vector<report::BundledLibrary>& bundled,
                          const fs::path& root);

}  // namespace wheelyard::plan
