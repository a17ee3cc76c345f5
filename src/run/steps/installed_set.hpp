#pragma once

// The wheels from indexes that are installed together with a package's needs.

#include <string>
#include <vector>

#include "run/steps/step.hpp"

namespace wheelyard::run {

std::vector<lock::SetQuery::Supplied> supplied_wheels(const StepArgs& step, const Strings& packages);

struct InstalledWithNeeds {
  std::vector<fs::path> paths;
  Strings asked;         // see lock::InstalledSet
  bool is_known = true;  // false if an index could not be read, of which the step has been warned
};

// For repairing or checking the wheel named `file`: all that the run needs and `add-requires` bring with them. A pure
// wheel links to nothing, and gets none.
InstalledWithNeeds installed_with_needs(const StepArgs& step, const std::string& file);

}  // namespace wheelyard::run
