#include "report/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "report/overview.hpp"

namespace wheelyard::report {
namespace {

constexpr const char* job_log_hint = "the CI system's log of the job has the cause";

// A job that does not build still has a build step for each wheel. That step only fetches the wheel from the handover.
bool only_fetches_wheel(const StepRecord& step, const RunRecord& record) {
  return step.reused == Reuse::handover ||
         (step.makes_wheel() && !record.stages.empty() && !contains(record.stages, "build"));
}

// Of two results of one step, the one with the higher priority is kept.
int priority(const StepRecord& step, const RunRecord& record) {
  if (only_fetches_wheel(step, record)) return 0;
  if (step.state == State::not_run || step.state == State::blocked) return 1;
  return step.state == State::skipped ? 2 : 3;
}

// Replaces the element with the same key, or appends.
template <class Element, class Key>
void replace_or_append(std::vector<Element>& list, const Element& element, Key key) {
  Element* same = find_by(list, key, std::invoke(key, element));
  (same ? *same : list.emplace_back()) = element;
}

bool is_record_of(const RunRecord& record, const StepRecord& job) {
  const auto in_cell = [&](const std::string& cell) { return job.cell.empty() || cell == job.cell; };
  if (!contains(record.stages, std::string(name_of(job.stage))) ||
      std::ranges::none_of(record.cells, in_cell, &CellRecord::id))
    return false;
  const auto belongs_to_job = [&](const StepRecord& step) {
    return in_cell(step.cell) && step.stage == job.stage && step.name == job.name &&
           (job.package.empty() || step.package == job.package);
  };
  // The jobs of a skipped cell have no steps to tell them apart.
  return std::ranges::any_of(record.steps, belongs_to_job) ||
         std::ranges::none_of(record.steps, in_cell, &StepRecord::cell);
}

void add_jobs_without_records(RunRecord& run, const std::vector<RunRecord>& records, const RunRecord& expected) {
  if (records.empty()) {
    run = expected;
    run.steps.clear();
  }
  for (const CellRecord& cell : expected.cells) {
    if (!find_by(run.cells, &CellRecord::id, cell.id)) run.cells.push_back(cell);
  }
  std::set<std::string> failed_jobs;
  for (StepRecord job : expected.steps) {
    const auto is_of_job = [&](const RunRecord& record) { return is_record_of(record, job); };
    const std::vector<bool> successes = filtered(records, is_of_job, &RunRecord::succeeded);
    const bool was_blocked = std::ranges::any_of(job.after, [&](const auto& id) { return failed_jobs.contains(id); });
    if (!contains(successes, true) && !job.allowed_failure) failed_jobs.insert(job.id);
    if (!successes.empty() || was_blocked) continue;
    job.after.clear();
    job.state = State::failed;
    job.error = "the job left no record";
    job.hint = job_log_hint;
    run.steps.push_back(std::move(job));
  }
}

class Merger {
 public:
  explicit Merger(const std::vector<RunRecord>& records) : records_(records), order_(records.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](size_t index) { return records[index].started_ms; });
  }

  MergedRun merge(const Expectation& expected) && {
    for (const size_t index : order_) {
      add_run_fields(records_[index]);
      add_lists(records_[index]);
      for (const StepRecord& step : records_[index].steps) add_step(step, index);
    }
    for (const size_t index : order_) {
      add_failed_handovers(index);
      add_wheels(records_[index]);
    }
    if (records_.size() > 1) {
      link_steps_across_jobs();
      if (!expected.jobs) mark_missing_tests();
    }
    finish();
    if (expected.jobs) add_jobs_without_records(run_, records_, *expected.jobs);
    if (expected.workflow_failed && run_.succeeded()) {
      run_.steps.push_back({.id = "workflow",
                            .stage = Stage::workflow,
                            .state = State::failed,
                            .error = "a job failed in a step other than wheelyard's",
                            .hint = job_log_hint});
    }
    return std::move(merged_);
  }

 private:
  void add_run_fields(const RunRecord& record) {
    if (run_.started_ms == 0) run_.started_ms = record.started_ms;
    const double offset = (static_cast<double>(record.started_ms) - static_cast<double>(run_.started_ms)) / 1000;
    run_.seconds = std::max(run_.seconds, offset + record.seconds);
    run_.program_version = record.program_version;
    run_.stack_file = record.stack_file;
    run_.channel = record.channel;
    run_.date = record.date;
    run_.lock = record.lock;
    run_.jobs = std::max(run_.jobs, record.jobs);
    for (const std::string& stage : record.stages) add_unique(run_.stages, stage);
    add_unique(hosts_, record.host);
    locks_.insert(record.lock);
  }

  void add_lists(const RunRecord& record) {
    for (const CellRecord& cell : record.cells) {
      replace_or_append(run_.cells, cell, &CellRecord::id);
      if (contains(record.stages, "test")) tested_cells_.insert(cell.id);
    }
    for (const SourceRecord& source : record.sources) {
      replace_or_append(run_.sources, source,
                        [](const SourceRecord& each) { return std::tie(each.package, each.location, each.ref); });
    }
    for (const WheelRecord& sdist : record.sdists) replace_or_append(run_.sdists, sdist, &WheelRecord::file);
    for (const ImageRecord& image : record.images) replace_or_append(run_.images, image, &ImageRecord::name);
    for (const InstallLine& line : record.install) {
      const auto same = [&](const InstallLine& other) {
        return other.variant == line.variant && is_local(other) == is_local(line) &&
               (is_local(line) || other.command == line.command);
      };
      if (std::ranges::none_of(run_.install, same)) run_.install.push_back(line);
    }
  }

  static bool is_local(const InstallLine& line) { return line.command.find("file://") != std::string::npos; }

  const RunRecord& record_of(const StepRecord& step) const { return records_[merged_.origins.at(step.id)]; }

  void add_step(const StepRecord& step, size_t origin) {
    const auto [place, is_new] = step_indexes_.try_emplace(step.id, run_.steps.size());
    if (is_new) {
      run_.steps.push_back(step);
    } else if (StepRecord& kept = run_.steps[place->second];
               priority(step, records_[origin]) >= priority(kept, record_of(kept))) {
      kept = step;
    } else {
      return;
    }
    merged_.origins[step.id] = origin;
  }

  // A wheel that was built but did not reach a later job gets a failed step for that, unless another attempt received
  // it.
  void add_failed_handovers(size_t origin) {
    const RunRecord& record = records_[origin];
    for (const StepRecord& step : record.steps) {
      if (step.state != State::failed || !only_fetches_wheel(step, record) || merged_.origins.at(step.id) == origin)
        continue;
      const auto is_failed_build = [&](const StepRecord& other) {
        return other.cell == step.cell && other.makes_wheel() && other.package == step.package &&
               other.state != State::passed;
      };
      const auto was_left_unfinished = [&](const StepRecord& other) {
        return other.cell == step.cell && other.state != State::passed && merged_.origins.at(other.id) == origin;
      };
      if (std::ranges::any_of(run_.steps, is_failed_build) || std::ranges::none_of(run_.steps, was_left_unfinished))
        continue;
      StepRecord failure = step;
      failure.id += ":handover";
      failure.name = "handover";
      add_step(failure, origin);
    }
  }

  void add_wheels(const RunRecord& record) {
    for (const WheelRecord& wheel : record.wheels) {
      const auto [place, is_new] = wheel_indexes_.try_emplace(wheel.file + wheel.sha256, run_.wheels.size());
      if (is_new) run_.wheels.push_back(wheel);
      WheelRecord& kept = run_.wheels[place->second];
      for (const std::string& cell : wheel.cells) add_unique(kept.cells, cell);
      for (const std::string& path : wheel.listed) add_unique(kept.listed, path);
    }
  }

  // A step that waited for a wheel from the handover really waited for the steps that other jobs ran on that wheel.
  // These links let the critical path cross jobs.
  void link_steps_across_jobs() {
    std::map<std::pair<std::string, std::string>, std::vector<const StepRecord*>> by_cell_and_package;
    for (const StepRecord& step : run_.steps) by_cell_and_package[{step.cell, step.package}].push_back(&step);
    for (StepRecord& step : run_.steps) {
      for (const std::string& id : Strings(step.after)) {
        if (!step_indexes_.contains(id) || merged_.origins.at(id) == merged_.origins.at(step.id)) continue;
        const StepRecord& awaited = run_.steps[step_indexes_.at(id)];
        for (const StepRecord* other : by_cell_and_package[{awaited.cell, awaited.package}]) {
          const bool came_first = other->started_ms != 0 && end_ms(*other) <= static_cast<double>(step.started_ms);
          if (came_first && &record_of(*other) != &record_of(step)) add_unique(step.after, other->id);
        }
      }
    }
  }

  // A job whose runner was lost leaves no record. Its cell must not be shown as passed.
  void mark_missing_tests() {
    if (tested_cells_.empty()) return;
    for (const CellRecord& cell : run_.cells) {
      if (tested_cells_.contains(cell.id) || outcome_of(run_, cell).state != State::passed) continue;
      run_.steps.push_back({.id = cell.id + "/test",
                            .stage = Stage::test,
                            .cell = cell.id,
                            .reasons = {"no job left a record of its tests"}});
    }
  }

  void finish() {
    run_.host = join(hosts_, ", ");
    // An interrupted job counts until another attempt has replaced all its steps.
    for (const auto& [id, origin] : merged_.origins) run_.interrupted |= records_[origin].interrupted;
    for (const RunRecord& record : records_) run_.interrupted |= record.interrupted && record.steps.empty();
    // The install line for a runner's local wheelhouse is dropped if the variant was published to an index.
    std::set<std::string> published;
    for (const InstallLine& line : run_.install) {
      if (!is_local(line) && records_.size() > 1) published.insert(line.variant);
    }
    std::erase_if(run_.install,
                  [&](const InstallLine& line) { return is_local(line) && published.contains(line.variant); });
    std::ranges::stable_sort(run_.install, {}, &InstallLine::variant);
    if (records_.size() > 1) std::ranges::stable_sort(run_.wheels, {}, &WheelRecord::file);
    if (locks_.size() > 1) {
      merged_.notes.push_back(
          fmt::format("These records come from {} different locks, so they may be of different runs. Each step shows "
                      "its latest result.",
                      locks_.size()));
    }
  }

  const std::vector<RunRecord>& records_;
  std::vector<size_t> order_;
  MergedRun merged_;
  RunRecord& run_ = merged_.run;
  std::map<std::string, size_t> step_indexes_;
  std::map<std::string, size_t> wheel_indexes_;
  std::set<std::string> tested_cells_;
  std::set<std::string> locks_;
  Strings hosts_;
};

}  // namespace

std::string job_step_id(const std::string& cell, const std::string& job) {
  return (cell.empty() ? "" : cell + "/") + "job:" + job;
}

MergedRun merge_records(const std::vector<RunRecord>& records, const Expectation& expected) {
  return Merger(records).merge(expected);
}

}  // namespace wheelyard::report
