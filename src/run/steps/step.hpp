#pragma once

// The steps of a run, each in the file that is named after its stage. A step is a function from a struct of arguments
// to a result, and throws an Error to fail. It sees nothing of other steps but the wheels that it is given.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lock/input_resolver.hpp"
#include "plan/origin.hpp"
#include "plan/plan.hpp"
#include "plan/watches.hpp"
#include "run/step_log.hpp"

namespace wheelyard::run {

class SharedSetups;
class StepEnvironment;

struct StepArgs {
  const plan::PlannedStep& planned;
  const stack::Request& request;
  plan::CellWheels wheels;  // the finished ones, of the package and all that it needs, or of the whole cell
  unsigned jobs;
  lock::InputResolver& resolver;
  const stack::Workspace& workspace;
  StepLog& log;
  const stack::PackageInCell& package = planned.package;
  const plan::Handover handover{workspace.handover()};
  bool may_link = !request.fresh;  // whether its environment may share files with the store of unpacked wheels
  SharedSetups* setups = nullptr;  // those of the run, if the step is part of one

  fs::path folder() const { return workspace.step_folder(planned.id); }
  const plan::FinishedWheel& wheel() const { return wheels.at(package.name()); }
  std::vector<fs::path> paths_of(const Strings& packages) const {
    return mapped(packages, [&](const std::string& name) { return wheels.at(name).path; });
  }
};

// How a step that makes no wheel ended.
struct StepResult {
  std::string skipped;  // why, if it was
  bool was_cached = false;
  Strings reasons;
  Strings outputs;
  std::vector<report::Finding> findings;
  std::optional<Error> failure;  // for a step that fails and still has outputs or findings
  std::optional<report::ImageRecord> image;
  std::string install_command;           // of a published cell, if its destination has a `url`
  std::optional<plan::Watches> watches;  // of a test whose pass may be reused
};

// A repaired wheel of this package in an earlier cell.
struct OtherRepair {
  const stack::Cell* cell;
  fs::path wheel;
};

struct RepairArgs {
  const StepArgs& step;
  fs::path built_wheel;
  bool may_have_other_label;                           // it was built in another cell, which has a `local-version`
  std::shared_ptr<StepEnvironment> build_environment;  // null unless the build has just run
  bool keep_build_folder;
  std::vector<OtherRepair> others;
};

struct RepairResult {
  fs::path wheel;  // in the step's folder
  std::vector<report::BundledLibrary> bundled;
  Strings external;  // the libraries that were left out
  Strings asked;     // of the indexes, for the wheels to link to
  bool may_be_cached = true;
  bool needs_build_tree = false;  // to be done again
};

struct PublishArgs {
  const StepArgs& step;
  plan::OriginFinder& origins;
};

StepResult run_image(const StepArgs& step);
// A build has two halves, because only its started environment shows all that its key holds. With `keep`, what an
// earlier build left in the folder stays. The environment is still running afterwards, for the repair.
std::shared_ptr<StepEnvironment> start_build(const StepArgs& step, bool keep);
// `on_installed` is called when the requirements are installed, before the build itself. For `other_inputs`,
// see backend_questions.hpp.
fs::path run_build(const StepArgs& step, StepEnvironment& environment, const std::string& other_inputs,
                   const std::function<void()>& on_installed);
RepairResult run_repair(const RepairArgs& args);
StepResult run_check(const StepArgs& step);
StepResult run_test(const StepArgs& step, bool may_be_reused);
StepResult run_conda(const StepArgs& step);
StepResult run_publish(const PublishArgs& args);

// What the conda stage left for the package, in this run or in one that was handed over.
std::vector<fs::path> conda_packages_of(const plan::Handover& handover, const stack::PackageInCell& package);

// For a `wheel` source: fetches the file into the handover, and returns its path there.
fs::path take_source_wheel(const StepArgs& step);
// Returns the wheel that an earlier run left. Throws if it is missing or damaged, or does not belong to this run.
plan::FinishedWheel take_handed_over_wheel(const StepArgs& step);
plan::FinishedWheel describe_finished_wheel(const StepArgs& step, const fs::path& file, const std::string& sha256,
                                            const std::string& lock_id, const plan::WheelInputs& inputs);
// Gives a built wheel the build tag of --respin, if there is one. Returns the wheel as the handover has it.
plan::FinishedWheel hand_over(const StepArgs& step, plan::FinishedWheel finished);

}  // namespace wheelyard::run
