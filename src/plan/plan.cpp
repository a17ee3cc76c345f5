#include "plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "base/os/parallel.hpp"
#include "base/process/process.hpp"

namespace wheelyard::plan {
namespace {

Strings wanted_packages(const stack::ResolvedCell& cell, const Strings& named) {
  Strings wanted = named;
  for (const std::string& name : named) {
    if (cell.find(name)) append(wanted, cell.all_needs(name));
  }
  const auto is_wanted = [&](const stack::Settings& package) {
    return !package.source_only && (named.empty() || contains(wanted, package.name));
  };
  return filtered(cell.packages, is_wanted, &stack::Settings::name);
}

void require_known(const char* flag, const Strings& asked, const Strings& known) {
  for (const std::string& name : asked) {
    if (contains(known, name)) continue;
    throw UsageError(
        fmt::format("{} {}: the selected cells and stages have none of that name", flag, shell_quote(name)),
        known.empty() ? fmt::format("leave out {}", flag) : "they have " + command_line(known));
  }
}

// Skipped cells count too, because a CI job names its steps even if its machine then skips the cell.
void require_named_steps(const stack::Request& request, const Plan& plan) {
  Strings tests;
  for (const PlannedCell& cell : plan.cells) {
    if (request.tests.empty() || !request.stages.test) break;
    for (const std::string& name : cell.packages) {
      for (const stack::Test* test : tests_of(cell.resolved.at(name))) add_unique(tests, test->name);
    }
  }
  require_known("--test", request.tests, tests);
  const Strings destinations = mapped(request.stack.destinations, &stack::Destination::name);
  require_known("--destination", request.destinations, request.stages.publish ? destinations : Strings{});
}

class Layout {
 public:
  Layout(const stack::Request& request, Plan& plan) : request_(request), stages_(request.stages), plan_(plan) {}

  void add_cell(const PlannedCell& cell) {
    cell_ = &cell;
    finished_.clear();
    const size_t first = plan_.steps.size();
    for (const std::string& name : cell.packages) {
      const stack::PackageInCell package{&cell.resolved, &cell.resolved.at(name)};
      if (stages_.image) {
        if (package.settings->is_built()) image_for(package, package.settings->build);
        for (const stack::Test* test : tests_of(*package.settings)) image_for(package, *test);
      }
      if (stages_.uses_wheels()) add_package(package);
    }
    if (stages_.publish) add_destinations(first);
  }

  // The publish steps for PyPI come last. The first of a destination sends the whole release, so it waits for all
  // cells, and the others wait for it.
  void add_releases() {
    std::vector<size_t> work;
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      if (plan_.steps[i].stage != Stage::publish) work.push_back(i);
    }
    std::map<std::string, size_t> first_of;
    for (PlannedStep& step : releases_) {
      cell_ = step.cell;
      if (const auto [first, is_new] = first_of.try_emplace(step.name, plan_.steps.size()); is_new) {
        step.after = work;
      } else {
        step.after.push_back(first->second);
      }
      add(std::move(step));
    }
  }

 private:
  size_t add(PlannedStep step) {
    const std::string owner = step.package.settings ? step.package.id() : cell_->resolved.cell.id;
    if (step.id.empty()) step.id = owner + "/" + step.title();
    step.cell = cell_;
    if (!cell_->skipped.empty()) {
      step.action = Action::skip;
      step.reasons = {cell_->skipped};
    }
    plan_.steps.push_back(std::move(step));
    return plan_.steps.size() - 1;
  }

  // The step that makes the image, if the stack file has its recipe. Cells with equal recipes share it.
  std::vector<size_t> image_for(const stack::PackageInCell& package, const stack::Step& environment) {
    if (!environment.recipe) return {};
    size_t with_same_name = 0;
    for (const size_t index : images_) {
      PlannedStep& other = plan_.steps[index];
      if (other.name != environment.recipe->name) continue;
      ++with_same_name;
      if (other.environment->recipe == environment.recipe && other.package.cell().arch == package.cell().arch &&
          other.cell->skipped.empty() == cell_->skipped.empty()) {
        other.allow_failure = other.allow_failure && environment.allow_failure;
        return {index};
      }
    }
    const std::string& name = environment.recipe->name;
    images_.push_back(add({.id = "image/" + name + (with_same_name > 0 ? fmt::format(".{}", with_same_name + 1) : ""),
                           .stage = Stage::image,
                           .name = name,
                           .package = package,
                           .environment = &environment,
                           .allow_failure = environment.allow_failure}));
    return {images_.back()};
  }

  std::vector<size_t> with_wheels(std::vector<size_t> steps, const Strings& packages) const {
    for (const std::string& name : packages) steps.push_back(finished_.at(name));
    return steps;
  }

  // Adds the steps that end with the package's finished wheel, and returns the last.
  size_t add_wheel(const stack::PackageInCell& package) {
    const stack::Settings& settings = *package.settings;
    PlannedStep step{.package = package, .allow_failure = settings.build.allow_failure};
    if (!stages_.build) {
      step.action = Action::handover;
      step.needs = with_wheels({}, package.resolved->all_needs(package.name()));
      return add(step);
    }
    if (!settings.is_built()) {
      step.action = Action::take;
      return add(step);
    }
    step.environment = &settings.build;
    step.needs = with_wheels(image_for(package, settings.build), package.resolved->build_closure(package.name()));
    step.needs = with_wheels({add(step)}, package.resolved->run_closure(package.name()));
    step.stage = Stage::repair;
    return add(step);
  }

  void add_package(const stack::PackageInCell& package) {
    const stack::Settings& settings = *package.settings;
    const size_t wheel = finished_[package.name()] = add_wheel(package);
    if (is_only_needed(request_, package)) return;
    std::vector<size_t> prerequisites = with_wheels({wheel}, package.resolved->run_closure(package.name()));
    const bool allowed = settings.build.allow_failure;
    // Neither an incremental build nor a trial is ever published.
    if (stages_.build && settings.build.sdist && !request_.incremental && !request_.trial) {
      add({.stage = Stage::sdist,
           .package = package,
           .environment = &settings.build,
           .allow_failure = allowed,
           .needs = with_wheels(prerequisites, package.resolved->build_closure(package.name()))});
    }
    if (stages_.check && settings.is_built() && settings.check.enabled) {
      PlannedStep step{.stage = Stage::check, .package = package, .allow_failure = allowed, .needs = prerequisites};
      if (!settings.check.scripts().empty()) step.environment = &settings.build;
      if (step.environment) append(step.needs, image_for(package, settings.build));
      prerequisites = {add(step)};
    }
    for (const stack::Test* test : stages_.test ? tests_of(settings) : std::vector<const stack::Test*>{}) {
      if (!request_.tests.empty() && !contains(request_.tests, test->name)) continue;
      std::vector<size_t> needs = image_for(package, *test);
      append(needs, prerequisites);
      add({.stage = Stage::test,
           .name = test->name,
           .package = package,
           .environment = test,
           .test = test,
           .allow_failure = test->allow_failure,
           .needs = std::move(needs)});
    }
    if (stages_.conda && settings.conda.enabled) {
      PlannedStep step{.stage = Stage::conda, .package = package, .allow_failure = allowed};
      if (!settings.conda.command.empty()) step.environment = &settings.build;
      if (step.environment) step.needs = image_for(package, settings.build);
      append(step.needs, prerequisites);
      add(step);
    }
  }

  // A destination may accept a cell with failures, so the cell's other steps need only have ended.
  void add_destinations(size_t first_of_cell) {
    std::vector<size_t> after;
    for (size_t i = first_of_cell; i < plan_.steps.size(); ++i) after.push_back(i);
    for (const stack::Destination& destination : request_.stack.destinations) {
      if (!request_.destinations.empty() && !contains(request_.destinations, destination.name)) continue;
      if (!destination.select.matches(cell_->resolved.cell)) continue;
      const PlannedStep step{.stage = Stage::publish,
                             .name = destination.name,
                             .cell = cell_,
                             .package = {&cell_->resolved},
                             .destination = &destination,
                             .after = after};
      if (destination.is_pypi()) {
        releases_.push_back(step);
      } else {
        add(step);
      }
    }
  }

  const stack::Request& request_;
  const stack::Stages& stages_;
  Plan& plan_;
  const PlannedCell* cell_ = nullptr;
  std::map<std::string, size_t> finished_;  // by package, in the current cell
  std::vector<size_t> images_;
  std::vector<PlannedStep> releases_;  // not yet in the plan
};

}  // namespace

std::string_view name_of(Action action) {
  constexpr std::array<std::string_view, 7> names{"run", "reuse", "share", "take", "handover", "unresolved", "skip"};
  return names.at(static_cast<size_t>(action));
}

bool is_only_needed(const stack::Request& request, const stack::PackageInCell& package) {
  return request.stages.chosen && !request.packages.empty() && !contains(request.packages, package.name());
}

std::string why_host_cannot_run(const PlannedCell& planned, const stack::Stages& stages,
                                const std::string& host_platform) {
  const stack::Cell& cell = planned.resolved.cell;
  if (cell.platform == host_platform || !(stages.image || stages.build || stages.test)) return {};
  const stack::System host = stack::make_cell(cell.python, host_platform).system;
  if (!cell.is_linux() && cell.system != host) {
    return cell.system == stack::System::windows ? "it needs Windows" : "it needs macOS";
  }
  if (cell.platform == "win32" || cell.platform == "macosx_universal2") return {};
  if (!cell.is_linux()) return fmt::format("this machine is {}", host_platform);
  if (host == stack::System::windows) return "it needs Linux";
  for (const std::string& name : planned.packages) {
    const stack::Settings& package = planned.resolved.at(name);
    if (!package.build.toolchain.empty() && host == stack::System::linux_glibc) continue;
    const auto on_host = [](const stack::Test* test) { return test->image.empty(); };
    if ((stages.build && package.is_built() && package.build.image.empty()) ||
        (stages.test && std::ranges::any_of(tests_of(package), on_host))) {
      return fmt::format("this machine is {}, and {} has no image", host_platform, name);
    }
  }
  return {};
}

Plan lay_out(const stack::Request& request, const SkipReason& skip_reason, SkippedSteps skipped) {
  Plan plan;
  Layout layout(request, plan);
  plan.cells.resize(request.cells.size());
  parallel_for(plan.cells.size(), 0, [&](size_t i) {
    plan.cells[i].resolved = request.stack.resolve(request.cells[i]);
    plan.cells[i].packages = wanted_packages(plan.cells[i].resolved, request.packages);
  });
  for (PlannedCell& planned : plan.cells) {
    planned.skipped = planned.packages.empty() ? "it has no package to build" : skip_reason(planned);
    if (planned.skipped.empty() || skipped == SkippedSteps::listed) layout.add_cell(planned);
  }
  layout.add_releases();
  require_named_steps(request, plan);
  return plan;
}

}  // namespace wheelyard::plan
