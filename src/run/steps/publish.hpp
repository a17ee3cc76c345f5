#pragma once

// The parts of the publish stage that a cell's own publication and a release of all cells share.

#include <optional>
#include <string>
#include <vector>

#include "publish/options.hpp"
#include "run/steps/step.hpp"

namespace wheelyard::run {

// Why the destination's `when` does not hold. Outside CI, the checkout tells the branch and the tags.
std::optional<std::string> why_conditions_fail(const stack::Stack& stack, const stack::Conditions& when);
// Why the cell is not published, if the run has already reported that failure or the stack file allows it. Throws for
// any other reason, so that the run fails.
std::optional<std::string> why_withheld(const StepArgs& step);

struct Upload {
  stack::PackageInCell package;
  const plan::FinishedWheel* wheel;
  fs::path file;  // the wheel, the sdist or a conda package
  std::optional<plan::FinishedSdist> sdist;

  const report::WheelRecord& record() const { return sdist ? sdist->record : wheel->record; }
};
std::vector<Upload> uploads_for(const StepArgs& step);
// For a package that has a wheel: why the sdist that this cell should have made is not there.
std::optional<std::string> why_sdist_is_missing(const StepArgs& step, const stack::PackageInCell& package);

// Without the origins and the lock, which only a folder or bucket stores.
publish::PublishOptions destination_options(const StepArgs& step, const std::vector<Upload>& uploads);
StepResult describe_publication(StepLog& log, const std::string& to, const publish::PublishResult& published);
// Empty unless the destination has a `url`.
std::string command_to_install(const StepArgs& step, const std::vector<Upload>& uploads);

}  // namespace wheelyard::run
