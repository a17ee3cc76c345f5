// Splits a stack for a made-up service, which shows that ci/jobs assumes nothing of GitHub.

#include <gtest/gtest.h>

#include "ci/jobs/due_jobs.hpp"
#include "unit/stack/fixture.hpp"

namespace wheelyard::ci {
namespace {

const Service made_up_service = {
    [](const stack::Cell& cell, const std::string&) { return Strings{"any-" + cell.arch}; },
    [](const stack::Destination& destination) { return destination.name == "shared"; }, 777};

// Each job as "ID on RUNNER for MINUTES after NEEDS", and then the ids of the shared ones.
Strings describe_due_jobs(const std::string& keys, const ci_host::Trigger& trigger = {"push", "main"}) {
  const stack::Stack stack = stack::stack_of(R"(matrix.platform = ["manylinux_aarch64"]
package.core.path = "."
package.plugin = { path = ".", needs = ["core"], test.command = "true" }
)" + keys);
  const DueJobs due = due_jobs(stack, stack.cells, trigger, made_up_service);
  Strings lines;
  for (const Job& job : due.cells.at(0).jobs) {
    lines.push_back(job.id + " on " + join(job.runner, ",") + " for " + std::to_string(job.timeout_minutes) +
                    (job.needs.empty() ? "" : " after " + join(job.needs, ",")));
  }
  for (const Job& job : due.shared_publish_jobs) lines.push_back(job.id);
  EXPECT_EQ(expected_record(stack, due).steps.size(), lines.size());
  return lines;
}

TEST(Jobs, FollowTheStackAndTheService) {
  const std::pair<const char*, Strings> table[] = {
      {"", {"build on any-aarch64 for 360", "test on any-aarch64 for 360 after build"}},
      {"ci.timeout = '0s'", {"build on any-aarch64 for 777", "test on any-aarch64 for 777 after build"}},
      {"build.runner = 'big'\nbuild.timeout = '1h'", {"build on big for 140", "test on big for 360 after build"}},
      {"ci.job-per-package = true",
       {"build-core on any-aarch64 for 360", "build-plugin on any-aarch64 for 360 after build-core",
        "test on any-aarch64 for 360 after build-core,build-plugin"}},
  };
  for (const auto& [keys, jobs] : table) EXPECT_EQ(describe_due_jobs(keys), jobs) << keys;
}

TEST(Jobs, TheTriggerDecidesWhichPublish) {
  const std::string keys =
      "ci.runner = 'small'\npublish.each = { to = 'a', when.branch = 'main' }\npublish.shared.to = 'b'";
  const std::pair<ci_host::Trigger, Strings> table[] = {
      {{"push", "main"}, {"publish-each on small for 360 after build,test", "publish-shared"}},
      {{"push", "other"}, {"publish-shared"}},
      {{"pull_request"}, {}},
  };
  for (const auto& [trigger, expected] : table) {
    Strings jobs = describe_due_jobs(keys, trigger);
    std::erase_if(jobs, [](const std::string& job) { return !job.starts_with("publish"); });
    EXPECT_EQ(jobs, expected) << trigger.event << " " << trigger.branch;
  }
}

}  // namespace
}  // namespace wheelyard::ci
