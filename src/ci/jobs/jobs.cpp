#include "ci/jobs/jobs.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "ci/jobs/expression.hpp"
#include "stack/channel.hpp"

namespace wheelyard::ci {
namespace {

// Around the steps that have limits: checking out, installing, repairing, moving artifacts.
constexpr uint64_t spare_minutes = 20;

uint64_t to_minutes(uint64_t seconds) {
  return (seconds + 59) / 60;
}

std::string job_id(const std::string& kind, const std::string& subject) {
  return subject.empty() ? kind : kind + "-" + replace_all(to_lower(subject), ".", "_");
}

Strings hosted_runner(const stack::Cell& cell) {
  const bool arm = cell.arch == "aarch64" || cell.arch == "arm64" || cell.arch == "armv7l";
  if (cell.system == stack::System::windows) return {arm ? "windows-11-arm" : "windows-2025"};
  if (cell.system == stack::System::macos) return {cell.arch == "x86_64" ? "macos-15-intel" : "macos-15"};
  return {arm ? "ubuntu-24.04-arm" : "ubuntu-24.04"};
}

void add_all(Strings& list, const Strings& more) {
  for (const std::string& item : more) add_unique(list, item);
}

// What one package does in a job.
struct Part {
  const stack::Settings* package;
  const stack::Step* step;
};

class CellJobs {
 public:
  CellJobs(const stack::Stack& stack, const stack::ResolvedCell& cell) : stack_(stack), ci_(*stack.ci), cell_(cell) {}

  std::vector<Job> all() {
    add_builds();
    if (jobs_.empty()) return {};
    add_tests();
    add_destinations();
    return std::move(jobs_);
  }

  Job image() const {
    Job job = start("image", "");
    job.runner = hosted_runner(cell_.cell);
    for (const stack::Settings& package : cell_.packages) {
      if (package.is_built() && !package.build.runner.empty()) job.runner = package.build.runner;
    }
    return job;
  }

 private:
  Job start(const std::string& kind, const std::string& subject) const {
    Job job{job_id(kind, subject), kind, subject};
    job.minutes = ci_.timeout == 0 ? uint64_t{5} * 24 * 60 : to_minutes(ci_.timeout);
    job.secrets = ci_.secrets;
    for (const auto& [when, steps] : {std::pair{"before", &ci_.before}, {"after", &ci_.after}}) {
      for (size_t i = 0; i < steps->size(); ++i) {
        const stack::CiStep& step = (*steps)[i];
        if (contains(step.jobs, kind) && !step.select.patterns().empty() && step.select.matches(cell_.cell)) {
          job.steps.push_back(step_id(when, i));
        }
      }
    }
    return job;
  }

  Strings runner_of(const std::string& kind, const std::vector<Part>& parts) const {
    const Part* chosen = nullptr;
    for (const Part& part : parts) {
      if (part.step->runner.empty()) continue;
      if (chosen != nullptr && chosen->step->runner != part.step->runner) {
        throw UsageError("in " + cell_.cell.id + ", '" + chosen->package->name + "' and '" + part.package->name +
                             "' share a job but have another " + kind + ".runner",
                         kind == "build" ? "give them one runner, or set ci.job-per-package = true"
                                         : "give them one test.runner, or make one of the tests a [tests.NAME]");
      }
      chosen = &part;
    }
    return chosen != nullptr ? chosen->step->runner : hosted_runner(cell_.cell);
  }

  Job& add_job(const std::string& kind, const std::string& subject, const std::vector<Part>& parts) {
    Job job = start(kind, subject);
    job.runner = runner_of(kind, parts);
    if (cell_.cell.platform == "win32") job.architecture = "x86";
    std::vector<const stack::Step*> working;
    for (const auto& [package, step] : parts) {
      add_all(job.secrets, package->secrets);
      if (step->image.empty() || !cell_.cell.is_linux()) job.python = cell_.cell.python;
      if (kind == "build" && package->conda.enabled) job.makes_conda = true;
      if (kind != "build" || package->is_built()) working.push_back(step);
    }
    job.optional = !working.empty() && std::ranges::all_of(working, &stack::Step::allow_failure);
    if (!working.empty() && std::ranges::all_of(working, [](const stack::Step* step) { return step->timeout != 0; })) {
      job.minutes = spare_minutes;
      for (const stack::Step* step : working) job.minutes += to_minutes(step->timeout);
    }
    return jobs_.emplace_back(std::move(job));
  }

  void add_builds() {
    std::vector<Part> parts;
    for (const stack::Settings& package : cell_.packages) {
      if (!package.source_only) parts.push_back({&package, &package.build});
    }
    if (!ci_.job_per_package && !parts.empty()) add_job("build", "", parts);
    if (!ci_.job_per_package) return;
    for (const Part& part : parts) {
      Job& job = add_job("build", part.package->name, {part});
      for (const std::string& need : cell_.all_needs(part.package->name)) job.needs.push_back(job_id("build", need));
    }
  }

  Strings ids_so_far() const {
    Strings ids;
    for (const Job& job : jobs_) ids.push_back(job.id);
    return ids;
  }

  void add_tests() {
    std::map<std::string, std::vector<Part>> by_name;
    for (const stack::Settings& package : cell_.packages) {
      for (const stack::Test* test : tests_of(package)) by_name[test->name].push_back({&package, test});
    }
    const Strings builds = ids_so_far();
    for (const auto& [name, parts] : by_name) add_job("test", name, parts).needs = builds;
  }

  void add_destinations() {
    const Strings earlier = ids_so_far();
    for (const stack::Destination& destination : stack_.destinations) {
      if (is_top_level(destination) || !destination.select.matches(cell_.cell)) continue;
      const auto gets = [&](const stack::Settings& package) { return destination.takes(package); };
      if (std::ranges::none_of(cell_.packages, gets)) continue;
      Job& job = jobs_.emplace_back(start("publish", destination.name));
      job.needs = earlier;
      job.runner = ci_.runner;
      job.asks_for_token = destination.trusted_publishing;
      job.environment = destination.environment;
      add_all(job.secrets, destination.secrets);
    }
  }

  const stack::Stack& stack_;
  const stack::CiSettings& ci_;
  const stack::ResolvedCell& cell_;
  std::vector<Job> jobs_;
};

void merge_job(Shape& shape, const Job& job) {
  for (const std::string& label : job.runner) add_all(shape.expressions, expressions_in(label));
  const auto known = std::ranges::find_if(shape.jobs, [&](const JobShape& each) { return each.job.id == job.id; });
  if (known == shape.jobs.end()) return shape.jobs.push_back({job, job.secrets});
  if (known->job.subject != job.subject) {
    throw UsageError("'" + job.subject + "' and '" + known->job.subject + "' would both be the job " + job.id,
                     "rename one");
  }
  add_all(known->job.needs, job.needs);
  add_all(known->job.secrets, job.secrets);
  known->job.makes_conda |= job.makes_conda;
  known->job.optional |= job.optional;
  if (!job.architecture.empty()) known->job.architecture = job.architecture;
  std::erase_if(known->common_secrets, [&](const std::string& name) { return !contains(job.secrets, name); });
}

// Cells may order their packages differently, and the one workflow must serve them all.
void order_jobs(std::vector<JobShape>& jobs) {
  Strings placed;
  for (auto next = jobs.begin(); next != jobs.end(); ++next) {
    const auto rank = [&](const JobShape& each) {
      const bool ready =
          std::ranges::all_of(each.job.needs, [&](const std::string& id) { return contains(placed, id); });
      return !ready ? 3 : each.job.kind == "build" ? 0 : each.job.kind == "test" ? 1 : 2;
    };
    const auto best = std::ranges::min_element(next, jobs.end(), {}, rank);
    if (rank(*best) == 3) {
      throw UsageError("with a job per package, " + best->job.id + " is in a cycle: the cells' needs run both ways",
                       "set ci.job-per-package = false");
    }
    std::rotate(next, best, best + 1);
    placed.push_back(next->job.id);
  }
}

}  // namespace

bool is_top_level(const stack::Destination& destination) {
  const std::string& to = destination.to.written();
  return destination.trusted_publishing && (to == "pypi" || to.starts_with("pypi+"));
}

std::string publish_job_id(const stack::Destination& destination) {
  return job_id("publish", destination.name);
}

std::vector<Job> jobs_of(const stack::Stack& stack, const stack::ResolvedCell& cell) {
  return CellJobs(stack, cell).all();
}

Job image_job(const stack::Stack& stack, const stack::ResolvedCell& cell) {
  return CellJobs(stack, cell).image();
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

std::string step_id(std::string_view when, size_t index) {
  return std::string(when) + "-" + std::to_string(index + 1);
}

std::string expression_variable(const std::string& expression) {
  return "WHEELYARD_LABEL_" + sha256_hex(expression).substr(0, 8);
}

const JobShape* Shape::find(std::string_view id) const {
  const auto found = std::ranges::find_if(jobs, [&](const JobShape& each) { return each.job.id == id; });
  return found == jobs.end() ? nullptr : &*found;
}

Shape shape_of(const std::vector<stack::Stack>& stacks) {
  Shape shape;
  shape.shards = (stacks.front().cells.size() + most_jobs_in_a_matrix - 1) / most_jobs_in_a_matrix;
  for (const stack::Stack& stack : stacks) {
    for (const stack::Cell& cell : stack.cells) {
      const stack::ResolvedCell resolved = stack.resolve(cell);
      shape.has_windows |= cell.system == stack::System::windows;
      for (const Job& job : jobs_of(stack, resolved)) merge_job(shape, job);
      for (const stack::Image& image : images_of(resolved)) {
        if (!contains(shape.images, image)) shape.images.push_back(image);
      }
      for (const stack::Settings& package : resolved.packages) {
        if (package.source.kind != stack::Source::Kind::path) add_unique(shape.switchable, package.name);
      }
    }
  }
  order_jobs(shape.jobs);
  return shape;
}

std::vector<stack::Stack> load_for_each_channel(const stack::fs::path& file) {
  std::vector<stack::Stack> stacks;
  // A workflow must not depend on the Python of the machine that writes it.
  for (const std::string& channel : stack::channel_names()) {
    stacks.push_back(stack::load_stack(file, {.channel = channel, .python = "3.12"}));
  }
  return stacks;
}

}  // namespace wheelyard::ci
