#pragma once

// The executor's link to the steps. It holds their results, asks `decide` whether a step must do its work, and gives
// each step the arguments that it needs.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/memo.hpp"
#include "plan/facts.hpp"
#include "plan/origin.hpp"
#include "run/session.hpp"
#include "run/steps/release.hpp"
#include "run/steps/shared_setup.hpp"
#include "run/steps/step.hpp"

namespace wheelyard::run {

// Safe to share among threads.
class Dispatcher {
 public:
  explicit Dispatcher(Session& session)
      : session_(session),
        facts_(session.request, session.plan, session.resolver, session.surroundings, session.caches),
        origins_(session.resolver) {}

  // Carries out a step whose needs have passed. Throws if the step fails.
  StepResult run_step(size_t index, unsigned jobs, StepLog& log);
  // A build leaves its environment running for its repair. It stops when the last pointer to it is gone.
  std::shared_ptr<StepEnvironment> take_build_environment(const stack::PackageInCell& package);

  // The finished wheels of the package and all that it needs; without settings, those of its whole cell.
  plan::CellWheels wheels_for(const stack::PackageInCell& package) const;
  plan::WheelsByCell finished_wheels() && { return std::move(finished_); }

 private:
  // A wheel that a build or a repair has made, reused or shared.
  struct StepWheel {
    cache::CacheEntry entry;
    fs::path path;
    Strings changes;  // why the step did its work
    bool is_true_to_key = true;
    std::optional<size_t> builder;  // the build step of the other cell whose wheel is shared
  };

  StepResult dispatch(size_t index, const StepArgs& args);
  void build(size_t index, const StepArgs& args);
  void repair(size_t index, const StepArgs& args);
  StepResult sdist(const StepArgs& args);
  StepWheel sdist_anew(const StepArgs& args, const plan::Facts& facts);
  StepResult test(const StepArgs& args);
  StepResult release(const StepArgs& args);
  void take_source(const StepArgs& args);
  void take_from_handover(const StepArgs& args);

  // A build's environment, and the paths that changed while it was started.
  struct StartedBuild {
    std::shared_ptr<StepEnvironment> environment;
    std::vector<fs::path> changed;
    bool has_other_key = false;
  };

  // Does a step's work, and tells the caches if it fails.
  template <typename Work>
  auto attempt(const StepArgs& args, const plan::Facts& facts, const Work& work);
  StartedBuild start_environment(const StepArgs& args, bool keep);
  StepWheel build_anew(const StepArgs& args, const plan::Facts& facts, const StartedBuild& started);
  plan::Decision decide_and_fetch(const StepArgs& args, const fs::path& folder, plan::Facts& facts);
  StepWheel repair_anew(const StepArgs& args, const plan::Facts& facts, const StepWheel& built);
  void require_one_version(const stack::PackageInCell& package, const std::string& version);
  void store(const StepWheel& wheel, StepLog& log);
  void finish(const StepArgs& args, plan::FinishedWheel wheel);
  void note_outcome(size_t index, const plan::Facts& facts, const plan::Decision& decision, const StepWheel& wheel);
  std::optional<StepWheel> wheel_of_step(size_t index) const;

  Session& session_;
  plan::FactFinder facts_;
  plan::OriginFinder origins_;
  SharedSetups setups_;
  Memo<ReleaseResults> releases_;  // by destination

  mutable std::mutex mutex_;  // guards the rest
  plan::WheelsByCell finished_;
  std::map<size_t, StepWheel> step_wheels_;
  std::map<std::string, std::shared_ptr<StepEnvironment>> build_environments_;        // by the id of the package
  std::map<std::string, std::pair<packaging::Version, std::string>> first_versions_;  // by source, with the cell
};

}  // namespace wheelyard::run
