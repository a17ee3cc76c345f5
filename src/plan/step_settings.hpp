#pragma once

// The settings under which a wheel was built, checked or tested, in a form that any machine with the checkout can work
// out again without a look-up. The handover keeps them, and publishing compares them with today's.

#include <map>
#include <string>

#include "lock/input_resolver.hpp"

namespace wheelyard::plan {

// Digests, by the names that the user knows.
struct StepSettings {
  std::map<std::string, std::string> written;  // what the stack file says
  // What this machine has of the files that those name. A value may hold several digests, of which one must agree.
  std::map<std::string, std::string> files;

  // As in "test.command changed". A file that only one of the two machines has cannot be judged.
  Strings changes_since(const StepSettings& earlier) const;
};

StepSettings settings_of_build(const stack::Stack& stack, const stack::PackageInCell& package);
StepSettings settings_of_check(lock::InputResolver& resolver, const stack::PackageInCell& package);
StepSettings settings_of_conda(const stack::Stack& stack, const stack::PackageInCell& package);
StepSettings settings_of_test(lock::InputResolver& resolver, const stack::PackageInCell& package,
                              const stack::Test& test);

}  // namespace wheelyard::plan
