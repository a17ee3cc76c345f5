#include "run/steps/release.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "packaging/distribution_name.hpp"
#include "publish/publish.hpp"
#include "run/steps/equal_wheels.hpp"
#include "run/steps/publish.hpp"
#include "run/steps/setting_names.hpp"

namespace wheelyard::run {
namespace {

// The command of a publishing job that belongs to one cell. Workflows of wheelyard 0.1.0 have those for PyPI too.
bool is_job_of_one_cell(const stack::Request& request) {
  return request.cells.size() == 1 && request.stages.names() == Strings{"publish"} && !request.lock_file.empty() &&
         !request.destinations.empty() && !request.keep_going;
}

class Release {
 public:
  Release(const plan::Plan& plan, const std::vector<StepArgs>& steps)
      : plan_(plan),
        steps_(steps),
        request_(steps.front().request),
        destination_(*steps.front().planned.destination),
        log_(steps.front().log) {}

  ReleaseResults run() && {
    if (const auto why = why_conditions_fail(request_.stack, destination_.when)) {
      for (const StepArgs& step : steps_) results_[step.planned.id].skipped = *why;
      return std::move(results_);
    }
    for (const StepArgs& step : steps_) add_cell(step);
    add_absent_cells();
    try {
      require_whole();
      audit::with_setting_names(stack_file_names(), [&] { send(); });
    } catch (const Error& error) {
      fail(error);
    }
    return std::move(results_);
  }

 private:
  struct Part {
    const StepArgs* step;
    std::vector<Upload> uploads;
  };
  // The parts that go to one address. There are several if `to` has placeholders.
  using Batch = std::vector<Part>;

  bool is_taken(const stack::Settings& package) const { return !package.source_only && destination_.takes(package); }

  // Of the packages that this run handles, those that go to the destination.
  Strings packages_due(const plan::PlannedCell& cell) const {
    return filtered(cell.packages, [&](const std::string& name) { return is_taken(cell.resolved.at(name)); });
  }

  void add_gap(const StepArgs& step, const std::string& why) {
    gaps_.push_back(step.package.cell().id + ": " + why);
    if (first_with_gap_ == nullptr) first_with_gap_ = &step;
  }

  void add_cell(const StepArgs& step) {
    StepResult& result = results_[step.planned.id];
    const Strings due = packages_due(*step.planned.cell);
    if (due.empty()) {
      result.skipped = "the cell has nothing for this destination";
      return;
    }
    try {
      if (const auto why = why_withheld(step)) {
        result.skipped = *why;
        return add_gap(step, *why);
      }
      // `allow-failures` lets a cell pass without a wheel.
      for (const std::string& name : due) {
        if (!step.wheels.contains(name)) {
          add_gap(step, name + " was not built");
        } else if (const auto why = why_sdist_is_missing(step, step.package.sibling(name))) {
          add_gap(step, *why);
        }
      }
      std::vector<Upload> uploads = uploads_for(step);
      if (uploads.empty()) {
        result.skipped = "the cell has nothing for this destination";
      } else {
        batches_[request_.stack.destination_of(destination_, step.package.cell())].push_back(
            {&step, std::move(uploads)});
      }
    } catch (const Error& error) {
      result.failure = error;
      add_gap(step, error.what());
    }
  }

  // Those that this machine skips, and those that --only leaves out.
  void add_absent_cells() {
    for (const plan::PlannedCell& cell : plan_.cells) {
      if (!cell.skipped.empty() && destination_.select.matches(cell.resolved.cell) && !packages_due(cell).empty())
        gaps_.push_back(cell.resolved.cell.id + ": it was skipped: " + cell.skipped);
    }
    const auto is_due = [&](const stack::Settings& package) {
      return is_taken(package) && (request_.packages.empty() || contains(request_.packages, package.name));
    };
    for (const stack::Cell& cell : request_.stack.cells) {
      if (!destination_.select.matches(cell) || find_by(request_.cells, &stack::Cell::id, cell.id)) continue;
      if (const stack::ResolvedCell resolved = request_.stack.resolve(cell);
          std::ranges::none_of(resolved.packages, is_due))
        continue;
      if (is_job_of_one_cell(request_)) {
        return log_.warn(
            "this job sends one cell of the release, whether or not the others pass; `wheelyard ci github` writes "
            "workflows that send all or nothing");
      }
      gaps_.push_back(cell.id + ": --only leaves it out");
    }
  }

  // An sdist goes with the cell that makes it.
  void warn_of_lost_sdists() const {
    Strings sent;
    for (const auto& [to, batch] : batches_) {
      for (const Part& part : batch) sent.push_back(part.step->package.cell().id);
    }
    for (const stack::Cell& cell : request_.stack.cells) {
      if (!destination_.select.matches(cell) || contains(sent, cell.id)) continue;
      for (const stack::Settings& package : request_.stack.resolve(cell).packages) {
        if (package.build.sdist && is_taken(package))
          log_.warn(fmt::format("the release has no sdist of {}, which {} makes", package.name, cell.id));
      }
    }
  }

  void require_whole() const {
    if (!destination_.allow_partial) {
      publish::refuse_if_any("the release is not whole, so nothing was uploaded", gaps_,
                             fmt::format("publish when all cells have passed, or take those out of publish.{0}.select; "
                                         "publish.{0}.allow-partial = true lets the release go without them",
                                         destination_.name));
    }
    for (const std::string& gap : gaps_) log_.warn("the release is partial: " + gap);
    if (!gaps_.empty()) warn_of_lost_sdists();
  }

  // Each file once. Of copies with the same content, one that was not built on Windows is preferred for its
  // permissions.
  static std::vector<fs::path> files_of(Batch batch) {
    const auto is_from_windows = [](const Part& part) {
      return part.step->package.cell().system == stack::System::windows;
    };
    std::ranges::stable_sort(batch, {}, is_from_windows);
    std::map<std::string, const Upload*> by_name;
    std::vector<fs::path> files;
    Strings faults;
    for (const Part& part : batch) {
      for (const Upload& upload : part.uploads) {
        const report::WheelRecord& wheel = upload.record();
        const auto [first, is_new] = by_name.try_emplace(wheel.file, &upload);
        if (is_new) files.push_back(upload.file);
        if (first->second->record().sha256 == wheel.sha256) continue;
        if (!upload.sdist && install_same_files(first->second->file, upload.file, is_from_windows(part))) continue;
        faults.push_back(fmt::format("{} and {} each built their own {}", first->second->package.cell().id,
                                     upload.package.cell().id, wheel.file));
      }
    }
    publish::refuse_if_any(
        "a release holds one file of each name, so nothing was uploaded", faults,
        "build these cells in one run, where they share a pure or stable-ABI wheel (in CI, set "
        "ci.group = \"platform\" and give them the same runners), or keep one of them in the destination's 'select'");
    return files;
  }

  // For names that the server has with other bytes. Even `on-existing = "skip"` must not pass over a release of which
  // an earlier attempt sent only a part.
  void refuse_taken_names(const publish::PublishResult& published) const {
    const auto release_of = [](const publish::Outcome& file) {
      const packaging::WheelName name = packaging::parse_distribution_name(file.name);
      return name.project() + " " + name.version.to_string();
    };
    // The reason of a file that is only held back by another names that other file.
    const auto is_taken = [](const publish::Outcome& file) { return file.reason.starts_with(file.name); };
    const Strings begun = filtered(published.files, is_taken, release_of);
    Strings faults;
    for (const publish::Outcome& file : published.files) {
      if (file.status == publish::Outcome::Status::skipped && !is_taken(file) && contains(begun, release_of(file)))
        faults.push_back(file.name + " is missing");
    }
    publish::refuse_if_any("another build of this release is published in part", faults,
                           "finish it from that build's .wheelyard/handover, with --stage publish; in CI, run only the "
                           "publishing job again; or use --respin N");
    if (destination_.on_existing == "skip") return;
    publish::refuse_if_any("published files never change",
                           filtered(published.files, is_taken, &publish::Outcome::reason),
                           "publish a new version, or use --respin N");
  }

  publish::PublishResult publish_batch(const std::string& to, const Batch& batch, const fs::path& signing_folder,
                                       bool dry_run) const {
    std::vector<Upload> uploads;
    for (const Part& part : batch) append(uploads, part.uploads);
    publish::PublishOptions options = destination_options(*batch.front().step, uploads);
    options.signing_folder = signing_folder;
    options.dry_run = dry_run;
    options.on_existing = publish::OnExisting::skip_set;
    const std::vector<fs::path> files = files_of(batch);
    publish::PublishResult published = publish::publish_files(files, to, options);
    refuse_taken_names(published);
    return published;
  }

  void send() {
    if (!batches_.empty()) log_.announce();
    const TempDir signatures;
    if (batches_.size() > 1) {
      // All addresses are checked before any file is signed, and all files are signed before any is sent.
      for (const auto& [to, batch] : batches_) publish_batch(to, batch, {}, true);
      for (const auto& [to, batch] : batches_) {
        if (destination_.attestations) publish_batch(to, batch, signatures.path(), true);
      }
    }
    for (auto next = batches_.begin(); next != batches_.end(); next = batches_.erase(next)) {
      const auto& [to, batch] = *next;
      const publish::PublishResult published = publish_batch(to, batch, signatures.path(), false);
      for (const Part& part : batch) {
        publish::PublishResult own{.warnings = published.warnings};
        for (const Upload& upload : part.uploads)
          own.files.push_back(*find_by(published.files, &publish::Outcome::name, upload.record().file));
        StepResult& result = results_[part.step->planned.id] = describe_publication(log_, to, own);
        if (result.skipped.empty()) result.install_command = command_to_install(*part.step, part.uploads);
      }
    }
  }

  // One step fails with the error: that of the cell that holds the release back, if there is one.
  void fail(const Error& error) {
    const StepArgs* failed = destination_.allow_partial ? nullptr : first_with_gap_;
    if (failed == nullptr) failed = batches_.empty() ? &steps_.front() : batches_.begin()->second.front().step;
    for (const auto& [to, batch] : batches_) {
      for (const Part& part : batch)
        results_[part.step->planned.id].skipped = "the release stopped at " + failed->planned.id;
    }
    results_[failed->planned.id] = {.failure = error};
  }

  const plan::Plan& plan_;
  const std::vector<StepArgs>& steps_;
  const stack::Request& request_;
  const stack::Destination& destination_;
  StepLog& log_;
  std::map<std::string, Batch> batches_;  // by address; those that are yet to be sent
  Strings gaps_;                          // each cell that the release lacks, and why
  const StepArgs* first_with_gap_ = nullptr;
  ReleaseResults results_;
};

}  // namespace

ReleaseResults run_release(const plan::Plan& plan, const std::vector<StepArgs>& steps) {
  return Release(plan, steps).run();
}

}  // namespace wheelyard::run
