#pragma once

// The executor's link to the steps. It holds their results, asks `decide` whether a step must do its work, and gives
// each step the arguments that it needs.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "plan/facts.hpp"
#include "plan/origin.hpp"
#include "run/session.hpp"
#include "run/steps/step_environment.hpp"

namespace wheelyard::run {

// What the steps of a run have made.
struct StepOutputs {
  std::map<std::string, plan::CellWheels> wheels;  // by cell
  // These two are by the index of the step.
  std::map<size_t, report::ImageRecord> images;
  std::map<size_t, std::string> install_commands;
};

// Safe to share among threads.
class Dispatcher {
 public:
  explicit Dispatcher(Session& session)
      : session_(session),
        facts_(session.request, session.plan, session.resolver, session.caches),
        origins_(session.resolver) {}

  // Carries out a step whose needs have passed, and fills in its record. Throws if the step fails.
  void run_step(size_t index, unsigned jobs, StepLog& log);
  // For a repair that will not run: stops the environment that the build left for it.
  void drop_build_environment(const stack::PackageInCell& package) { take_build_environment(package); }

  // The finished wheels of the package and all that it needs; without settings, those of its whole cell.
  plan::CellWheels wheels_for(const stack::PackageInCell& package) const;
  StepOutputs outputs() && { return std::move(outputs_); }

 private:
  // A wheel that a build or a repair has made, reused or shared.
  struct StepWheel {
    cache::CacheEntry entry;
    fs::path path;
    Strings changes;                              // why the step did its work
    std::optional<stack::PackageInCell> builder;  // the other cell whose build is shared
  };
  using StepWheels = std::map<std::string, StepWheel>;  // by the id of the package in its cell

  void image(size_t index, const StepArgs& args);
  void build(size_t index, const StepArgs& args);
  void repair(size_t index, const StepArgs& args);
  void check(size_t index, const StepArgs& args);
  void test(size_t index, const StepArgs& args);
  void conda(size_t index, const StepArgs& args);
  void publish(size_t index, const StepArgs& args);
  void take_source(const StepArgs& args);
  void take_from_handover(const StepArgs& args);

  plan::Decision decide_and_fetch(const plan::PlannedStep& step, const fs::path& folder, plan::Facts& facts,
                                  StepLog& log);
  StepWheel repair_anew(const plan::PlannedStep& step, const StepArgs& args, const plan::Facts& facts,
                        const StepWheel& built);
  void require_one_version(const stack::PackageInCell& package, const std::string& version);
  void store(const StepWheel& wheel, StepLog& log);
  plan::FinishedWheel describe(const StepArgs& args, const fs::path& wheel, const std::string& sha256);
  void finish(const StepArgs& args, plan::FinishedWheel wheel);

  std::optional<StepWheel> find(const StepWheels& wheels, const stack::PackageInCell& package) const;
  std::shared_ptr<StepEnvironment> take_build_environment(const stack::PackageInCell& package);

  Session& session_;
  plan::FactFinder facts_;
  plan::OriginFinder origins_;

  mutable std::mutex mutex_;  // guards the rest
  StepOutputs outputs_;
  StepWheels built_;
  StepWheels repaired_;
  std::map<std::string, std::shared_ptr<StepEnvironment>> build_environments_;        // from a build until its repair
  std::map<std::string, std::pair<packaging::Version, std::string>> first_versions_;  // by source, with the cell
};

}  // namespace wheelyard::run
