#pragma once

// What the steps of a run share, and what each one is given. A step is a function of a StepContext: it fills in its
// record, and throws an Error to fail.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/os/system.hpp"
#include "plan/forecast.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::run {

// Values that one step leaves for others.
template <class Value>
class ConcurrentMap {
 public:
  void put(const std::string& key, Value value) {
    const std::scoped_lock lock(mutex_);
    values_.insert_or_assign(key, std::move(value));
  }
  std::optional<Value> find(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }
  std::optional<Value> take(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    auto node = values_.extract(key);
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }
  // The value that is there, after putting this one if there was none.
  Value first(const std::string& key, const Value& value) {
    const std::scoped_lock lock(mutex_);
    return values_.try_emplace(key, value).first->second;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Value> values_;
};

class StepEnvironment;

// A wheel as its build left it.
struct BuiltWheel {
  cache::CacheEntry entry;
  fs::path path;
  cache::Inputs portable;
  Strings changes;
  std::optional<stack::PackageInCell> shared_from;
};

// How the check and the tests of a wheel went, in this run or in those that were handed over. Each list holds titles
// of steps, such as "test:a100".
struct Verdict {
  Strings missing;  // not run, or run on other wheels
  Strings failed;
  Strings allowed_failures;
  Strings skipped;
};

struct RunContext {
  const stack::Request& request;
  const plan::Plan& plan;
  lock::InputResolver& resolver;
  stack::Workspace workspace;
  cache::WheelCache cache;
  plan::Handover handover;
  std::string lock_id;
  bool lock_is_whole = true;  // false if a look-up failed and was left for its step to report

  // By the unit's id.
  ConcurrentMap<BuiltWheel> built;
  ConcurrentMap<std::shared_ptr<StepEnvironment>> build_sites;  // from a build until its repair
  ConcurrentMap<plan::FinishedWheel> products;
  ConcurrentMap<cache::CacheEntry> repairs;

  ConcurrentMap<std::pair<std::string, std::string>> versions;  // of each source: the first cell's, and that cell
  ConcurrentMap<report::ImageRecord> images;                    // by the step's id
  Memo<std::optional<stack::Lock>> last_green;

  plan::WheelIdentity identity() const;
  // The wheels of these packages in the unit's cell, which must be finished.
  std::vector<plan::FinishedWheel> products_of(const stack::PackageInCell& unit, const Strings& packages) const;
  // Stands for the unit's wheel and those installed with it.
  std::string subject(const stack::PackageInCell& unit) const;
  // The unit must have a product.
  Verdict verdict(const stack::PackageInCell& unit) const;
};

class StepContext {
 public:
  StepContext(RunContext& shared, const plan::PlannedStep& step, report::StepRecord& result, unsigned job_count)
      : run(shared), planned(step), unit(step.unit), record(result), jobs(job_count) {}

  RunContext& run;
  const plan::PlannedStep& planned;
  const stack::PackageInCell& unit;
  report::StepRecord& record;  // its state is `passed` unless the step changes that
  const unsigned jobs;

  // Opened on first use, so a step that only reuses a result leaves the log of the run that made it.
  const std::shared_ptr<Log>& log();
  bool has_log() const { return log_ != nullptr; }
  // Tells the user that real work starts, and why.
  void announce(Strings reasons);
  void warn(const std::string& text);
  void skip(const std::string& reason);
  // Puts the lines that matter into the record, unless it has some already.
  void digest_log();
  double elapsed() const { return seconds_since(start_); }
  fs::path folder() const { return run.workspace.step_folder(planned.id); }

  std::function<void(const std::shared_ptr<Log>&)> on_announce;

 private:
  std::shared_ptr<Log> log_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace wheelyard::run
