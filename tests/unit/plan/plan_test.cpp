#include "plan/plan.hpp"

#include <gmock/gmock.h>

#include "plan/peers.hpp"
#include "support/errors.hpp"

namespace wheelyard::plan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

stack::Request request_for(const std::string& packages, const Strings& stages = {}, bool publish = false) {
  stack::Request request{
      stack::parse_stack("format = 1\n"
                         "matrix = { python = ['3.12'], platform = ['manylinux_x86_64'] }\n" +
                             packages,
                         "/stack/wheelyard.toml")};
  request.cells = request.stack.cells;
  request.stages = stack::Stages::parse(stages, publish);
  return request;
}

// "b/build < a/repair" for each step.
Strings edges_of(const stack::Request& request) {
  const Plan plan = lay_out(request, [](const PlannedCell&) { return ""; });
  const auto short_id = [&](size_t index) { return replace_all(plan.steps[index].id, "cp312-manylinux_x86_64/", ""); };
  Strings lines;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    lines.push_back(short_id(index));
    for (const size_t need : plan.steps[index].needs) lines.back() += " < " + short_id(need);
  }
  return lines;
}

const std::string three_packages =
    "package.tool.git = 'https://example.org/tool'\n"
    "package.lib.wheel = 'lib'\n"
    "package.app = { git = 'https://example.org/app', build-needs = ['tool'], run-needs = ['lib'] }\n";

TEST(Plan, ABuildWaitsOnlyForWhatItNeedsToBuild) {
  EXPECT_THAT(
      edges_of(request_for(three_packages)),
      ElementsAre("tool/build", "tool/repair < tool/build", "tool/check < tool/repair", "tool/test < tool/check",
                  "lib/build", "app/build < tool/repair", "app/repair < app/build < lib/build",
                  "app/check < app/repair < lib/build", "app/test < app/check"));
}

TEST(Plan, ChosenStagesOfAPackageOnlyFetchWhatItNeeds) {
  stack::Request request = request_for(three_packages, {"test"});
  request.packages = {"app"};
  EXPECT_THAT(edges_of(request), ElementsAre("tool/build", "lib/build", "app/build < tool/build < lib/build",
                                             "app/test < app/build < lib/build"));
}

TEST(Plan, StepsWithOneRecipeShareItsImage) {
  const std::string packages =
      "image.builder.dockerfile = 'Dockerfile'\nbuild.image = 'builder'\ncheck.enabled = false\n"
      "package.a.git = 'https://example.org/a'\n";
  EXPECT_THAT(edges_of(request_for(packages)), ElementsAre("image/builder", "a/build < image/builder",
                                                           "a/repair < a/build", "a/test < image/builder < a/repair"));
  EXPECT_THAT(edges_of(request_for(packages, {"image"})), ElementsAre("image/builder"));
}

TEST(Plan, ADestinationThatIsNotThereIsAnError) {
  stack::Request request = request_for(three_packages + "publish.nightly.to = 'index'\n", {"publish"}, true);
  EXPECT_EQ(edges_of(request).back(), "publish:nightly");
  request.destinations = {"nitely"};
  EXPECT_THAT(test::error_of([&] { edges_of(request); }), HasSubstr("they have nightly"));
}

TEST(Plan, AForeignCellRunsOnlyInImages) {
  const auto reason = [](const std::string& settings, const Strings& stages) {
    const stack::Request request = request_for(settings + "package.a.git = 'https://example.org/a'\n", stages);
    return why_host_cannot_run({request.stack.resolve(request.cells[0]), {"a"}}, request.stages, "manylinux_aarch64");
  };
  EXPECT_THAT(reason("", {}), HasSubstr("a has no image"));
  EXPECT_EQ(reason("build.image = 'x'\n", {}), "");
  EXPECT_THAT(reason("build.image = 'x'\ntest.image = ''\n", {}), HasSubstr("a has no image"));
  EXPECT_EQ(reason("build.image = 'x'\ntest.image = ''\n", {"build"}), "");
  EXPECT_EQ(reason("", {"check"}), "");
}

TEST(Plan, AWheelServesTheCellsThatItsTagsAdmit) {
  const auto serves = [](const std::string& tag, const char* python, const char* variant = "cpu") {
    return wheel_serves("a-1-" + tag + ".whl", stack::make_cell("3.12", "manylinux_x86_64", "cpu"),
                        stack::make_cell(python, "manylinux_x86_64", variant));
  };
  EXPECT_TRUE(serves("py2.py3-none-any", "3.9", "gpu"));
  EXPECT_TRUE(serves("py3-none-linux_x86_64", "3.13t"));
  EXPECT_TRUE(serves("cp310-abi3-linux_x86_64", "3.13"));
  EXPECT_TRUE(serves("cp315-abi3t-linux_x86_64", "3.16t"));
  EXPECT_TRUE(serves("cp315-abi3.abi3t-linux_x86_64", "3.15"));
  EXPECT_FALSE(serves("cp315-abi3t-linux_x86_64", "3.15"));
  EXPECT_FALSE(serves("cp315-abi3t-linux_x86_64", "3.14t"));
  EXPECT_FALSE(serves("cp310-abi3-linux_x86_64", "3.9"));
  EXPECT_FALSE(serves("cp310-abi3-linux_x86_64", "3.13t"));
  EXPECT_FALSE(serves("cp310-abi3-linux_x86_64", "pypy3.11"));
  EXPECT_FALSE(serves("cp310-abi3-linux_x86_64", "3.12", "gpu"));
  EXPECT_FALSE(serves("cp312-cp312-linux_x86_64", "3.13"));
  EXPECT_FALSE(serves("cp312-none-linux_x86_64", "3.13"));
}

TEST(Plan, ABuildHasFewPeersHoweverLargeTheMatrix) {
  std::deque<stack::Cell> cells;
  for (const std::string last_file : {"", "a-1-py3-none-any.whl", "a-1-cp39-abi3-linux_x86_64.whl"}) {
    PeerIndex index;
    for (size_t step = 0; step < 500; ++step) {
      const std::string variant = "v" + std::to_string(step / 2);
      cells.push_back(stack::make_cell(step % 2 == 0 ? "3.12" : "3.13", "manylinux_x86_64", variant));
      const PeerIndex::Build build{step, &cells.back(), cells.back().id, variant, last_file};
      const PeerIndex::Peers peers = index.peers_of(build);
      EXPECT_EQ(peers.may_share, step % 2 == 0 ? std::vector<size_t>() : std::vector{step - 1});
      EXPECT_LE(peers.may_have_same_name.size(), 9U);
      index.add(build);
    }
  }
}

}  // namespace
}  // namespace wheelyard::plan
