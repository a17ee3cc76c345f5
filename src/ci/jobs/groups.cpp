#include "ci/jobs/groups.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace wheelyard::ci {
namespace {

using Members = std::vector<const CellJobs*>;

std::string platform_with_variant(const stack::Cell& cell) {
  return cell.platform + (cell.variant.empty() ? "" : "-" + cell.variant);
}

// Makes `job` do the work of `other` too.
void absorb_job(Job& job, const Job& other, const stack::CiSettings& ci, const Service& service) {
  Strings pythons = split_lines(job.python);
  for (const std::string& python : split_lines(other.python)) add_unique(pythons, python);
  job.python = join(pythons, "\n");
  for (const auto list : {&Job::programs, &Job::secrets, &Job::cells}) {
    for (const std::string& item : other.*list) add_unique(job.*list, item);
  }
  job.may_fail = job.may_fail && other.may_fail;
  job.may_join_build = job.may_join_build && other.may_join_build;
  job.makes_conda = job.makes_conda || other.makes_conda;
  job.step_minutes = job.step_minutes == 0 || other.step_minutes == 0 ? 0 : job.step_minutes + other.step_minutes;
  job.timeout_minutes = std::min(job_minutes(ci, service, job.step_minutes), service.max_job_minutes);
}

// Each job that both have must get the same machine, prepared in the same way.
bool can_share_jobs(const CellJobs& one, const CellJobs& other) {
  return std::ranges::all_of(one.jobs, [&](const Job& job) {
    const Job* twin = find_by(other.jobs, &Job::id, job.id);
    return !twin || (twin->runner == job.runner && twin->selected_user_steps == job.selected_user_steps);
  });
}

// Cells share a wheel only if they share a job, and then their other packages are built one after the other too. That
// is worth it if there are no others, or if the wheel goes to PyPI, which takes one file of each name.
bool is_worth_grouping(const stack::Stack& stack, const Members& members, const ReachOfWheel& reach_of) {
  bool all_are_portable = true;
  std::map<std::string, size_t> builders;
  std::map<std::string, size_t> senders;
  for (const CellJobs* member : members) {
    const stack::ResolvedCell cell = stack.resolve(member->cell);
    for (const stack::Settings& package : cell.packages) {
      if (!package.is_built()) continue;
      const WheelReach reach = reach_of({&cell, &package});
      all_are_portable = all_are_portable && reach == WheelReach::several_pythons;
      ++builders[package.name];
      const auto sends_it = [&](const stack::Destination& destination) {
        return destination.is_pypi() && destination.takes(package) && destination.select.matches(cell.cell);
      };
      const bool is_sent = reach != WheelReach::one_python && std::ranges::any_of(stack.destinations, sends_it);
      if (is_sent && ++senders[package.name] > 1) return true;
    }
  }
  return all_are_portable && std::ranges::any_of(builders, [](const auto& count) { return count.second > 1; });
}

JobGroup joined_group(const Members& members, bool is_whole_platform, const stack::CiSettings& ci,
                      const Service& service) {
  const Strings abis = mapped(members, [](const CellJobs* member) { return member->cell.abi; });
  JobGroup group{(is_whole_platform ? "" : join(abis, ".") + "-") + platform_with_variant(members.front()->cell)};
  for (const CellJobs* member : members) {
    for (Job job : member->jobs) {
      job.cells = {member->cell.id};
      if (Job* known = find_by(group.jobs, &Job::id, job.id)) {
        absorb_job(*known, job, ci, service);
      } else {
        group.jobs.push_back(std::move(job));
      }
    }
  }
  move_tests_into_build(group.jobs, ci, service);
  return group;
}

}  // namespace

void move_tests_into_build(std::vector<Job>& jobs, const stack::CiSettings& ci, const Service& service) {
  const auto is_test = [](const Job& job) { return job.stage == Stage::test; };
  const std::vector<Job> tests = filtered(jobs, is_test);
  if (!ci.groups_by_platform() || tests.empty() || !std::ranges::all_of(tests, &Job::may_join_build)) return;
  std::erase_if(jobs, is_test);
  Job& build = *find_by(jobs, &Job::stage, Stage::build);
  for (const Job& test : tests) {
    absorb_job(build, test, ci, service);
    for (Job& job : jobs) std::erase(job.needs, test.id);
  }
  build.runs_tests = true;
}

std::vector<JobGroup> group_jobs(const stack::Stack& stack, const std::vector<CellJobs>& cells, const Service& service,
                                 const ReachOfWheel& reach_of) {
  const stack::CiSettings& ci = *stack.ci;
  std::map<std::string, std::vector<Members>> by_platform;
  for (const CellJobs& cell : cells) {
    std::vector<Members>& sets = by_platform[platform_with_variant(cell.cell)];
    Members* fitting = find_first(sets, [&](const Members& members) {
      return std::ranges::all_of(members, [&](const CellJobs* member) { return can_share_jobs(*member, cell); });
    });
    (fitting ? *fitting : sets.emplace_back()).push_back(&cell);
  }

  // By the first cell, which keeps the order of the matrix.
  std::map<const CellJobs*, JobGroup> groups;
  for (const auto& [platform, sets] : by_platform) {
    for (const Members& members : sets) {
      if (service.groups_cells &&
          (ci.groups_by_platform() || (members.size() > 1 && is_worth_grouping(stack, members, reach_of)))) {
        groups[members.front()] = joined_group(members, ci.groups_by_platform() && sets.size() == 1, ci, service);
      } else {
        for (const CellJobs* member : members) groups[member] = {member->cell.id, member->jobs};
      }
    }
  }
  return mapped(groups, [](const auto& group) { return group.second; });
}

}  // namespace wheelyard::ci
