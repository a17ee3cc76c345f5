#pragma once

// Gathers the facts that `decide` needs: from the description of the inputs, the caches, the handover, the workspace
// and the outcomes of earlier steps. `plan` tells it what those steps will do, and `run` what they did.

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "cache/caches.hpp"
#include "lock/input_resolver.hpp"
#include "plan/decide.hpp"
#include "plan/handover.hpp"
#include "plan/plan.hpp"
#include "plan/step_inputs.hpp"
#include "plan/surroundings.hpp"
#include "plan/watches.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::plan {

// What does not depend on any other step.
struct Description {
  WheelInputs inputs;
  std::shared_ptr<const Surroundings> surroundings;  // of a package that is built
  std::optional<cache::CacheEntry> last_build;
  // Digests of `inputs`, by use.
  std::string key_digest;
  std::string sharing_digest;
  std::string dependants_digest;
};

// It changes nothing on disk. Safe to share among threads.
class FactFinder {
 public:
  FactFinder(const stack::Request& request, const Plan& plan, lock::InputResolver& resolver,
             SurroundingsFinder& surroundings, const cache::Caches& caches)
      : request_(request),
        plan_(plan),
        resolver_(resolver),
        surroundings_(surroundings),
        caches_(caches),
        workspace_(request.stack, request.trial),
        handover_(workspace_.handover()) {}

  // Made on first use, which is slow, and the same for the rest of the run unless it is corrected.
  const Description& description(const stack::PackageInCell& package);
  // Replaces the predicted surroundings of a build by those that it really has. Returns whether its key changed.
  bool correct(const stack::PackageInCell& package, Surroundings observed);
  // For the cache entry of a wheel that was just built.
  cache::Inputs conditions_of(const stack::PackageInCell& package, const fs::path& wheel, bool read_history);
  // The same for what a build or a repair took from the indexes, beyond the pins in its key: what the indexes offer for
  // them.
  cache::Inputs conditions_of_requirements(const stack::PackageInCell& package, const Strings& requirements);
  // Notes in the workspace which surroundings a finished wheel comes from, because the handover does not say.
  void note_surroundings(const stack::PackageInCell& package, const std::string& identity, bool are_known);

  // For a build, repair or test step whose needs have been noted.
  Facts gather(const PlannedStep& step);
  // Corrects the facts with what a fetch from the caches really gave.
  void set_cached(const PlannedStep& step, std::optional<cache::CacheEntry> entry, Facts& facts);

  // The outcome of a build or repair step. `entry` is the wheel that it made or reused, if that exists yet.
  void note(const PlannedStep& step, const Facts& facts, const Decision& decision, const cache::CacheEntry* entry);
  // A finished wheel that no step makes: it is a source, or in the handover. The texts are empty if unresolved.
  void note_existing_wheel(const stack::PackageInCell& package, const std::string& identity, const std::string& version,
                           const std::string& contents);

 private:
  // A wheel that exists, or that a step will make.
  struct Wheel {
    std::string identity;     // a digest of its bytes; empty until it exists
    std::string maker;        // until then, the id of the step that makes it
    bool is_certain = false;  // whether that step is sure to run

    const std::string& name() const { return identity.empty() ? maker : identity; }
  };

  // What is known of one package in one cell.
  struct Status {
    bool is_handed_over = false;

    bool was_built_here = false;
    std::optional<stack::PackageInCell> builder;  // the cell whose build it shares
    std::string key;                              // of the build; empty while unresolved
    std::string key_digest;                       // like `key`, with makers in place of the wheels yet to be made
    std::string sharing_digest;                   // with the releases of the needs
    std::string file;                             // of the built wheel, or of the last one if it is yet to be made
    Wheel built;

    Wheel finished;  // has no name before the repair has been noted
    bool needs_build_tree = false;
    std::string version;  // of the finished wheel; before it exists, the best guess
    // Equal in two cells if their wheels are the same release to a package that is built on them.
    std::string release;
    std::string contents;  // see contents_for_dependants; empty while it is not known
  };

  std::shared_ptr<const Status> status_of(const stack::PackageInCell& package) const;
  void set_status(const stack::PackageInCell& package, Status status);
  void finish(const stack::PackageInCell& package, Status status);

  Description describe(WheelInputs inputs, const stack::PackageInCell& package,
                       std::shared_ptr<const Surroundings> surroundings) const;
  cache::Inputs conditions_now(const stack::PackageInCell& package, const Strings& names);
  bool has_other_surroundings(const stack::PackageInCell& package, const std::string& identity);
  bool needs_look_alike(const stack::PackageInCell& package, const stack::PackageInCell& peer) const;
  bool has_wrong_label(const stack::PackageInCell& package, const stack::PackageInCell& peer, const std::string& file);
  void add_need_wheels(const stack::PackageInCell& package, const Strings& needs, Facts& facts) const;
  Status status_before_build(const stack::PackageInCell& package, const cache::Inputs& inputs);
  Facts gather_for_build(const PlannedStep& step);
  Facts gather_for_repair(const stack::PackageInCell& package, const Status& status);
  Facts gather_for_sdist(const PlannedStep& step);
  Facts gather_for_test(const PlannedStep& step);
  bool is_handed_over(const stack::PackageInCell& package);
  bool repairs_alike(const stack::PackageInCell& package, const stack::PackageInCell& builder);
  RepairFacts repair_facts(const stack::PackageInCell& package, const Status& built, bool needs_build_tree);
  Strings changed_libraries(const stack::PackageInCell& package, const cache::CacheEntry& repaired);

  const stack::Request& request_;
  const Plan& plan_;
  lock::InputResolver& resolver_;
  SurroundingsFinder& surroundings_;
  const cache::Caches& caches_;
  const stack::Workspace workspace_;
  const Handover handover_;
  Memo<Description> descriptions_;
  Stamper stamper_{resolver_.sources()};
  mutable std::mutex mutex_;
  std::unordered_map<const stack::Settings*, std::shared_ptr<const Status>> statuses_;
  std::unordered_map<const stack::Settings*, Description> corrected_;
};

// The name of a condition of a cached build.
constexpr const char* libraries_condition = "a shared library that the build copies";

cache::CacheSlot slot_of(const stack::PackageInCell& package, Stage stage);

// Whether the repair found the library in the folders of a build, which are usually removed after it.
bool is_in_build_tree(const report::BundledLibrary& library);

// Decides every step ahead of the run: sets its action, reasons and peers, and writes nothing. `plan` prints this. In a
// run it only guides the scheduler: each step is decided again when it starts, with the wheels that exist by then.
void forecast(Plan& plan, const stack::Request& request, lock::InputResolver& resolver,
              SurroundingsFinder& surroundings, const cache::Caches& caches);

}  // namespace wheelyard::plan
