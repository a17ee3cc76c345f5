#pragma once

// What the environment of a build or a test is made from. A step starts it, and the key of a build tries it out.

#include "environment/provision/environment.hpp"
#include "lock/input_resolver.hpp"

namespace wheelyard::plan {

// The version that a build is told.
struct OfferedVersion {
  stack::Placeholders values;  // {version} and each {version:NAME} that it uses, if the sources state them
  Variables variables;         // through which back ends take it, if the stack changes it
};

OfferedVersion offered_version(lock::InputResolver& resolver, const stack::PackageInCell& package);

// `step` is the package's build or one of its tests, and works in `folder`. `values` has all its placeholders but those
// of the SDK, which are added.
environment::Spec step_spec(lock::InputResolver& resolver, const stack::PackageInCell& package, const stack::Step& step,
                            const fs::path& folder, stack::Placeholders& values);

// Where the package's SDK is installed for a step with these settings.
fs::path sdk_folder_of(lock::InputResolver& resolver, const stack::PackageInCell& package, const stack::Step& step);

}  // namespace wheelyard::plan
