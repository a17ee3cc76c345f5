#include "ci/jobs/jobs.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace wheelyard::ci {
namespace {

// Added to the steps' own time limits, for checking out, installing, repairing and moving artifacts.
constexpr uint64_t overhead_minutes = 20;

uint64_t to_minutes(uint64_t seconds) {
  return (seconds + 59) / 60;
}

std::string job_id(Stage stage, const std::string& subject) {
  return std::string(name_of(stage)) + (subject.empty() ? "" : "-" + replace_all(to_lower(subject), ".", "_"));
}

// What one package does in a job.
struct PackageStep {
  const stack::Settings* package;
  const stack::Step* step;
};

class CellSplitter {
 public:
  CellSplitter(const stack::Stack& stack, const stack::ResolvedCell& cell, const Service& service)
      : stack_(stack), ci_(*stack.ci), cell_(cell), service_(service) {}

  std::vector<Job> all() {
    add_builds();
    if (jobs_.empty()) return {};
    add_tests();
    add_destinations();
    return std::move(jobs_);
  }

  Job image() const {
    Job job = new_job(Stage::image, "");
    job.runner = service_.default_runner(cell_.cell, {});
    for (const stack::Settings& package : cell_.packages) {
      if (package.is_built() && !package.build.runner.empty()) job.runner = package.build.runner;
    }
    return job;
  }

 private:
  Job new_job(Stage stage, const std::string& subject) const {
    Job job{job_id(stage, subject), stage, subject};
    job.timeout_minutes = job_minutes(ci_, service_, 0);
    job.secrets = ci_.secrets;
    for (const auto& [when, steps] : {std::pair{"before", &ci_.before}, {"after", &ci_.after}}) {
      for (size_t i = 0; i < steps->size(); ++i) {
        const stack::CiStep& step = (*steps)[i];
        if (contains(step.jobs, name_of(stage)) && !step.select.patterns().empty() && step.select.matches(cell_.cell)) {
          job.selected_user_steps.push_back(user_step_id(when, i));
        }
      }
    }
    return job;
  }

  Strings runner_of(Stage stage, const std::vector<PackageStep>& parts) const {
    const PackageStep* chosen = nullptr;
    for (const PackageStep& part : parts) {
      if (part.step->runner.empty()) continue;
      if (chosen != nullptr && chosen->step->runner != part.step->runner) {
        throw UsageError("in " + cell_.cell.id + ", '" + chosen->package->name + "' and '" + part.package->name +
                             "' share a job but have another " + std::string(name_of(stage)) + ".runner",
                         stage == Stage::build ? "give them one runner, or set ci.job-per-package = true"
                                               : "give them one test.runner, or make one of the tests a [tests.NAME]");
      }
      chosen = &part;
    }
    if (chosen != nullptr) return chosen->step->runner;
    std::string studio;
    for (const PackageStep& part : parts) {
      if (studio.empty() || studio == "latest") studio = part.package->build.visual_studio;
    }
    // The lock holds the compilers for the machine that makes it, which builds every architecture.
    const bool is_cross = std::ranges::all_of(parts, [](const PackageStep& part) {
      return !part.package->build.toolchain.empty() && part.package->build.python_from != "host" &&
             part.step->image.empty();
    });
    return service_.default_runner(is_cross ? stack::make_cell(cell_.cell.python, "manylinux_x86_64") : cell_.cell,
                                   studio);
  }

  void add_tools(Job& job, const stack::Build& build) const {
    if (build.python_from == "host") job.python = cell_.cell.python;
    if (build.python_from == "conda-forge" || !build.toolchain.empty()) add_unique(job.programs, "micromamba");
    if (build.python_from == "uv") add_unique(job.programs, "uv");
    if (!build.toolchain.empty() && cell_.cell.arch != "x86_64") add_unique(job.programs, "qemu");
  }

  Job& add_job(Stage stage, const std::string& subject, const std::vector<PackageStep>& parts) {
    Job job = new_job(stage, subject);
    job.runner = runner_of(stage, parts);
    if (cell_.cell.platform == "win32") job.python_architecture = "x86";
    std::vector<const stack::Step*> steps_that_run;
    for (const auto& [package, step] : parts) {
      for (const std::string& name : package->secrets) add_unique(job.secrets, name);
      if (step->image.empty()) add_tools(job, package->build);
      if (stage == Stage::build && package->conda.enabled) job.makes_conda = true;
      if (stage != Stage::build || package->is_built()) steps_that_run.push_back(step);
      if (stage == Stage::build && package->build.sdist) steps_that_run.push_back(step);
    }
    job.may_fail = !steps_that_run.empty() && std::ranges::all_of(steps_that_run, &stack::Step::allow_failure);
    if (!steps_that_run.empty() &&
        std::ranges::all_of(steps_that_run, [](const stack::Step* step) { return step->timeout != 0; })) {
      for (const stack::Step* step : steps_that_run) job.step_minutes += to_minutes(step->timeout);
      job.timeout_minutes = job_minutes(ci_, service_, job.step_minutes);
    }
    return jobs_.emplace_back(std::move(job));
  }

  void add_builds() {
    std::vector<PackageStep> parts;
    for (const stack::Settings& package : cell_.packages) {
      if (!package.source_only) parts.push_back({&package, &package.build});
    }
    if (!ci_.job_per_package) {
      if (!parts.empty()) add_job(Stage::build, "", parts);
      return;
    }
    for (const PackageStep& part : parts) {
      Job& job = add_job(Stage::build, part.package->name, {part});
      for (const std::string& need : cell_.all_needs(part.package->name))
        job.needs.push_back(job_id(Stage::build, need));
    }
  }

  void add_tests() {
    std::map<std::string, std::vector<PackageStep>> by_name;
    for (const stack::Settings& package : cell_.packages) {
      for (const stack::Test* test : tests_of(package)) by_name[test->name].push_back({&package, test});
    }
    const Strings builds = mapped(jobs_, &Job::id);
    for (const auto& [name, parts] : by_name) {
      Job& job = add_job(Stage::test, name, parts);
      job.needs = builds;
      job.may_join_build = !ci_.job_per_package && job.runner == jobs_.front().runner && !has_steps_only_for_tests();
    }
  }

  bool has_steps_only_for_tests() const {
    const auto is_only_for_tests = [&](const stack::CiStep& step) {
      return contains(step.jobs, "test") && !contains(step.jobs, "build") && step.select.matches(cell_.cell);
    };
    return std::ranges::any_of(ci_.before, is_only_for_tests) || std::ranges::any_of(ci_.after, is_only_for_tests);
  }

  void add_destinations() {
    const Strings earlier = mapped(jobs_, &Job::id);
    for (const stack::Destination& destination : stack_.destinations) {
      if (service_.needs_shared_publish_job(destination) || !destination.select.matches(cell_.cell)) continue;
      const auto is_taken = [&](const stack::Settings& package) { return destination.takes(package); };
      if (std::ranges::none_of(cell_.packages, is_taken)) continue;
      Job& job = jobs_.emplace_back(new_job(Stage::publish, destination.name));
      job.needs = earlier;
      job.runner = ci_.runner;
      job.needs_identity_token = destination.trusted_publishing;
      job.deployment_environment = destination.environment;
      for (const std::string& name : destination.secrets) add_unique(job.secrets, name);
    }
  }

  const stack::Stack& stack_;
  const stack::CiSettings& ci_;
  const stack::ResolvedCell& cell_;
  const Service& service_;
  std::vector<Job> jobs_;
};

}  // namespace

uint64_t job_minutes(const stack::CiSettings& ci, const Service& service, uint64_t step_minutes) {
  if (step_minutes != 0) return overhead_minutes + step_minutes;
  return ci.timeout == 0 ? service.max_job_minutes : to_minutes(ci.timeout);
}

std::string publish_job_id(const stack::Destination& destination) {
  return job_id(Stage::publish, destination.name);
}

std::vector<Job> jobs_of(const stack::Stack& stack, const stack::ResolvedCell& cell, const Service& service) {
  return CellSplitter(stack, cell, service).all();
}

Job image_job(const stack::Stack& stack, const stack::ResolvedCell& cell, const Service& service) {
  return CellSplitter(stack, cell, service).image();
}

std::vector<stack::Image> images_of(const stack::ResolvedCell& cell) {
  std::vector<stack::Image> images;
  const auto add = [&](const stack::Step& step) {
    if (step.recipe && !contains(images, *step.recipe)) images.push_back(*step.recipe);
  };
  for (const stack::Settings& package : cell.packages) {
    if (package.is_built()) add(package.build);
    std::ranges::for_each(package.tests, add);
  }
  return images;
}

std::string user_step_id(std::string_view when, size_t index) {
  return std::string(when) + "-" + std::to_string(index + 1);
}

}  // namespace wheelyard::ci
