#include "bisect/bisect.hpp"

#include <fmt/core.h>

#include <bit>
#include <memory>

#include "base/io/hash.hpp"
#include "base/os/system.hpp"
#include "base/text/time.hpp"
#include "bisect/output.hpp"
#include "bisect/trial.hpp"
#include "plan/host.hpp"
#include "report/overview.hpp"
#include "run/last_green.hpp"
#include "stack/workspace.hpp"

namespace wheelyard::bisect {
namespace {

using report::short_revision;

// Keeps the cells that this machine can run and that take the package from one place, and the packages that depend on
// it.
void narrow_to_upstream(stack::Request& request, const std::string& upstream) {
  std::vector<stack::Cell> cells;
  Strings reached;
  std::string location;
  std::string obstacle = fmt::format("none of them has {}", upstream);
  const plan::Plan plan = plan::plan_for_host(request);
  for (const plan::PlannedCell& planned : plan.cells) {
    const stack::Settings* settings = planned.resolved.find(upstream);
    if (settings && !planned.skipped.empty()) obstacle = planned.resolved.cell.id + ": " + planned.skipped;
    if (!settings || !planned.skipped.empty()) continue;
    if (cells.empty()) location = settings->source.request;
    if (settings->source.request != location) {
      console::warning(fmt::format("{} is left out: it has another source of {}; choose it with --only",
                                   planned.resolved.cell.id, upstream));
      continue;
    }
    cells.push_back(planned.resolved.cell);
    for (const std::string& name : packages_reached_by(planned.resolved, upstream)) add_unique(reached, name);
  }
  if (cells.empty())
    throw UsageError("no selected cell can be tried here: " + obstacle, "choose other cells with --only");
  for (const std::string& name : request.packages) {
    if (!contains(reached, name))
      throw UsageError(fmt::format("--package {0}: {0} does not depend on {1}", name, upstream), "leave it out");
  }
  request.cells = cells;
  if (request.packages.empty()) request.packages = reached;
  // With chosen stages, a package that is only needed is built, but not checked or tested.
  request.stages.chosen = true;
}

// Results are reused only for the same command, the same stack file and the same local sources.
std::string digest_of(const stack::Request& request, const Question& question) {
  const stack::Choices& choices = request.stack.choices;
  Strings parts{question.good.value_or(""),
                question.bad.value_or(""),
                read_file(request.stack.file),
                choices.channel,
                choices.python,
                request.lock ? stack::lock_id(*request.lock) : ""};
  for (const Strings& list : {choices.sets, choices.sources, request.packages, request.tests, request.stages.names()}) {
    parts.push_back(join(list, "\n"));
  }
  const std::vector<fs::path> left_out =
      plan::look_up_options(request.stack, lock::LookUpOptions::Mode::offline).own_files;
  for (const stack::Cell& cell : request.cells) {
    const stack::ResolvedCell resolved = request.stack.resolve(cell);
    for (const stack::Settings& package : resolved.packages) {
      const stack::Source& source = package.source;
      parts.push_back(cell.id + stack::source_key(package, cell));
      for (const fs::path& patch : source.patches) parts.push_back(file_sha256_hex(patch));
      if (source.kind == stack::Source::Kind::path) {
        parts.push_back(source::content_id({.location = source.location, .left_out = left_out}));
      } else if (source.local && source.kind != stack::Source::Kind::git) {
        parts.push_back(file_sha256_hex(source.location));
      }
    }
  }
  return sha256_hex(join(parts, std::string(1, '\0')));
}

class Search {
 public:
  Search(stack::Request request, const Question& question)
      : request_(std::move(request)),
        question_(question),
        folder_(stack::Workspace(request_.stack).folder() / "bisect" / question.package),
        history_(History::open(request_, question.package)),
        runner_(request_, *history_, question.package, folder_) {}

  Answer run() {
    if (!resume()) start();
    const report::StepRecord target = confirm_bad_end();
    confirm_good_end(target);
    const std::vector<Point> points = history_->between(journal_.good, journal_.bad);
    while (const auto next = next_point(marks(points))) {
      const Bounds bounds = bounds_of(marks(points));
      for (size_t i = 0; i < points.size(); ++i) {
        if (i != bounds.good && i != bounds.bad && journal_.find(points[i].id)) runner_.drop_wheels(points[i].id);
      }
      const size_t left = bounds.bad - bounds.good;
      const std::string remaining = fmt::format("{} left, about {}", count_of(left, history_->noun()),
                                                count_of(std::bit_width(left - 1), "trial"));
      note(try_point(points[*next], remaining, &target, true));
    }
    Answer answer = conclude(points, target);
    for (const Trial& trial : journal_.trials) runner_.drop_wheels(trial.point);
    remove_tree(journal_file());
    return answer;
  }

 private:
  fs::path journal_file() const { return folder_ / "search.json"; }

  bool resume() {
    const std::string digest = digest_of(request_, question_);
    const auto earlier = question_.restart ? std::nullopt : load_journal(journal_file());
    journal_.question = digest;
    if (!earlier) return false;
    if (earlier->question != digest) {
      console::message(
          "starting anew: the unfinished search had other flags, another stack file or other local sources");
      return false;
    }
    journal_ = *earlier;
    console::message(fmt::format("resuming the search of {} between {} and {}, after {}; --restart starts anew",
                                 format_utc(journal_.started, "%Y-%m-%d %H:%M UTC"), short_revision(journal_.good),
                                 short_revision(journal_.bad), count_of(journal_.trials.size(), "trial")));
    return true;
  }

  void start() {
    journal_.started = unix_now();
    journal_.good =
        question_.good ? with_context("--good", [&] { return history_->find(*question_.good); }) : last_green_point();
    journal_.bad =
        question_.bad ? with_context("--bad", [&] { return history_->find(*question_.bad); }) : current_point();
    if (journal_.good == journal_.bad) {
      throw UsageError(fmt::format("the good and the bad end are both {}", short_revision(journal_.good)),
                       fmt::format("if the stack broke, {} is not the cause; or name other ends with --good and --bad",
                                   question_.package));
    }
    const size_t count = history_->between(journal_.good, journal_.bad).size() - 1;
    const stack::Lock given = request_.lock.value_or(stack::Lock{.date = format_utc(unix_now(), "%Y%m%d")});
    journal_.lock = runner_.request_at(journal_.bad, given).lock.value();
    remove_tree(folder_);
    console::message(fmt::format("searching {} of {}, from {} to {}", count_of(count, history_->noun()),
                                 question_.package, short_revision(journal_.good), short_revision(journal_.bad)));
  }

  std::string last_green_point() {
    constexpr const char* hint = "name a point that works with --good";
    stack::Lock green;
    try {
      green = stack::parse_lock(run::last_green_lock(request_.stack, request_.cells), "the last green lock");
    } catch (const Error& error) {
      throw UsageError(error.what(), hint);
    }
    const stack::ResolvedCell cell = request_.stack.resolve(request_.cells.front());
    const auto entry = run::source_in_lock(green, {&cell, &cell.at(question_.package)});
    const std::string id = entry ? history_->id_in(*entry) : "";
    if (!id.empty()) return history_->find(id);
    throw UsageError(fmt::format("the last green lock has no {} of {}", history_->noun(), question_.package), hint);
  }

  // A lock file is assumed to come from the failed run, so it gives the bad end. `--lock last-green` only fixes the
  // other inputs.
  std::string current_point() const {
    lock::Sources sources(request_.stack,
                          request_.lock_file.empty() ? decltype(stack::Lock::sources){} : request_.lock->sources,
                          plan::look_up_options(request_.stack, lock::LookUpOptions::Mode::fresh));
    const stack::ResolvedCell cell = request_.stack.resolve(request_.cells.front());
    return history_->id_in(sources.locked({&cell, &cell.at(question_.package)}).value());
  }

  // Later trials run only the cell and the package that failed here.
  report::StepRecord confirm_bad_end() {
    if (!journal_.find(journal_.bad)) {
      Trial trial = try_point({journal_.bad}, "the bad end", nullptr, false);
      if (trial.mark != Mark::bad) {
        throw Error(fmt::format("the stack does not fail with {} at {}, the bad end", question_.package,
                                short_revision(journal_.bad)),
                    "check --bad, --only and --stage; a failure that needs another machine must be searched there");
      }
      note(std::move(trial));
    }
    report::StepRecord target = journal_.find(journal_.bad)->failure.value();
    std::erase_if(request_.cells, [&](const stack::Cell& cell) { return cell.id != target.cell; });
    request_.packages = {target.package};
    if (target.stage != report::Stage::test) {
      request_.stages.test = request_.stages.test && request_.tests.empty();
      request_.tests.clear();
    } else if (!request_.tests.empty()) {
      request_.tests = {target.name};
    }
    console::message(fmt::format("from here on only {} is tried, in {}", target.package, target.cell));
    return target;
  }

  void confirm_good_end(const report::StepRecord& target) {
    if (journal_.find(journal_.good)) return;
    Trial trial = try_point({journal_.good}, "the good end", &target, false);
    if (trial.mark == Mark::good) return note(std::move(trial));
    if (trial.failure) console::message(failure_for_user(*trial.failure, request_.stack.root, console::Stream::err));
    remove_tree(journal_file());
    throw Error(fmt::format("the stack does not pass with {} at {}, the good end: {}", question_.package,
                            short_revision(journal_.good), trial.reason),
                "name an older point with --good; or another input is the cause, and --lock last-green holds the "
                "others where they worked");
  }

  Trial try_point(const Point& point, const std::string& remark, const report::StepRecord* target, bool may_skip) {
    console::message(
        fmt::format("trying {} {}", point_line(point), console::styled("(" + remark + ")", console::Style::dim)));
    Trial trial = runner_.run(point.id, journal_.lock, target, may_skip);
    console::message(trial_line(trial));
    return trial;
  }

  void note(Trial trial) {
    journal_.trials.push_back(std::move(trial));
    save_journal(journal_file(), journal_);
  }

  std::vector<Mark> marks(const std::vector<Point>& points) const {
    return mapped(points, [&](const Point& point) {
      const Trial* trial = journal_.find(point.id);
      return trial ? trial->mark : Mark::untried;
    });
  }

  Answer conclude(const std::vector<Point>& points, const report::StepRecord& target) const {
    const auto [good, bad] = bounds_of(marks(points));
    Answer answer{.package = question_.package,
                  .noun = history_->noun(),
                  .points = points.size() - 1,
                  .last_good = points[good],
                  .suspects = {points.begin() + good + 1, points.begin() + bad + 1},
                  .failure = journal_.find(points[bad].id)->failure.value(),
                  .failure_at_end = target,
                  .trials = journal_.trials,
                  .root = request_.stack.root};
    // The downstream wheel is the one that worked: at the bad point there may be none.
    const fs::path before = runner_.wheel(points[good].id, question_.package);
    const fs::path after = runner_.wheel(points[bad].id, question_.package);
    const fs::path user = runner_.wheel(points[good].id, answer.failure.package);
    if (answer.failure.package == question_.package) return answer;
    if (before.empty() || after.empty() || user.empty()) {
      const std::string& lacking = user.empty() ? answer.failure.package : question_.package;
      answer.not_compared = fmt::format("the search has no wheel of {} for one of the two {}s", lacking, answer.noun);
      return answer;
    }
    try {
      const stack::ResolvedCell cell = request_.stack.resolve(request_.cells.front());
      const fs::path cache = plan::look_up_options(request_.stack).fetch_folder;
      answer.diff = check::diff_wheels(before, after, user, {cache, cell.at(question_.package).layout_probe});
    } catch (const Error& error) {
      answer.not_compared = error.what();
    }
    return answer;
  }

  stack::Request request_;
  const Question& question_;
  fs::path folder_;
  std::unique_ptr<History> history_;
  TrialRunner runner_;
  Journal journal_;
};

}  // namespace

Answer find_break(stack::Request request, const Question& question) {
  request.stack.require_package(question.package);
  narrow_to_upstream(request, question.package);
  const auto only_search = FileLock::try_lock(stack::Workspace(request.stack).folder() / "bisect" / ".busy");
  if (!only_search) throw Error("another search is running in this folder", "wait for it, or use a copy of the folder");
  // Claiming writes the folder's .gitignore, which is needed even if the search ends before its first trial.
  stack::Workspace(request.stack).claim();
  return Search(std::move(request), question).run();
}

}  // namespace wheelyard::bisect
