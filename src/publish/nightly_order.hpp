#pragma once

// A nightly of 0.7.0 sorts below 0.7.0 itself, so once that is published, nobody gets the nightly.

#include <string>
#include <vector>

#include "base/text/text.hpp"
#include "packaging/version.hpp"

namespace wheelyard::publish {

// Adds a warning if `version` is a development version, and a release among `published` sorts above it.
void warn_if_below_release(Strings& warnings, const std::string& project, const packaging::Version& version,
                           const std::vector<packaging::Version>& published);
// The same for versions as a conda channel or Anaconda has them. Any that PEP 440 does not know are passed over.
void warn_if_below_release(Strings& warnings, const std::string& project, const std::string& version,
                           const Strings& published);

}  // namespace wheelyard::publish
