#include "plan/decide.hpp"

#include <gtest/gtest.h>

namespace wheelyard::plan {
namespace {

// An empty text stands for an input that is unresolved.
cache::Inputs inputs_of(const std::string& source, const std::string& need = "up-1") {
  cache::Inputs inputs;
  inputs.add_if_resolved("source", source.empty() ? std::nullopt : std::optional(source));
  inputs.add_if_resolved("wheel of up", need.empty() ? std::nullopt : std::optional(need));
  return inputs;
}

struct Case {
  const char* name;
  Facts facts;
  Decision expected;
};

void expect_decisions(Stage stage, const std::vector<Case>& cases) {
  for (const Case& row : cases) {
    SCOPED_TRACE(row.name);
    const Decision decision = decide({.stage = stage}, row.facts);
    EXPECT_EQ(name_of(decision.action), name_of(row.expected.action));
    EXPECT_EQ(decision.reasons, row.expected.reasons);
    EXPECT_EQ(decision.unresolved, row.expected.unresolved);
    EXPECT_EQ(decision.peer, row.expected.peer);
  }
}

const cache::CacheEntry entry{.inputs = inputs_of("a")};
const RepairFacts tree_is_gone{.needs_build_tree = true};
const Decision first_build{Action::run, {"not built before"}};
const Decision build_for_tree{Action::run, {"the repair needs libraries from the build's folders"}};

TEST(Decide, ABuildRunsUnlessItsWheelIsCachedOrHandedOver) {
  expect_decisions(
      Stage::build,
      {{"first time", {.inputs = inputs_of("a")}, first_build},
       {"cached", {.inputs = inputs_of("a"), .cached = entry}, {Action::reuse}},
       {"handed over", {.is_handed_over = true}, {Action::reuse, {"an earlier job handed it over"}}},
       {"changed", {.inputs = inputs_of("b"), .last_used = entry}, {Action::run, {"source changed: a -> b"}}},
       {"evicted",
        {.inputs = inputs_of("a"), .last_used = entry},
        {Action::run, {"the cached wheel is gone or damaged"}}},
       {"unknown source", {.inputs = inputs_of(""), .last_used = entry}, {Action::unresolved, {}, {"source"}}},
       {"unknown need", {.inputs = inputs_of("a", ""), .last_used = entry}, {Action::unresolved, {}, {"wheel of up"}}},
       {"changed, and an unknown need",
        {.inputs = inputs_of("b", ""), .last_used = entry},
        {Action::run, {"source changed: a -> b"}, {"wheel of up"}}},
       {"a need is rebuilt",
        {.inputs = inputs_of("a", ""), .wheels_to_be_made = {{"wheel of up", "up"}}, .last_used = entry},
        {Action::run, {"up will be built"}}}});
}

TEST(Decide, ACachedBuildIsOnlyReusedIfItCanBeRepaired) {
  expect_decisions(Stage::build,
                   {{"no tree", {.cached = entry, .repair_of_cached = tree_is_gone}, build_for_tree},
                    {"the tree is there",
                     {.cached = entry, .repair_of_cached = {.needs_build_tree = true, .has_build_tree = true}},
                     {Action::reuse}},
                    {"the repair is cached",
                     {.cached = entry, .repair_of_cached = {.needs_build_tree = true, .is_done = true}},
                     {Action::reuse}}});
}

TEST(Decide, ABuildSharesTheFirstWheelWithEqualInputsAndFittingTags) {
  const PeerFacts fitting{.cell = "x", .has_same_inputs = true, .tags_fit = true};
  const PeerFacts other_tags{.cell = "y", .has_same_inputs = true, .tags_fit = false};
  const PeerFacts unrepairable{.cell = "z", .has_same_key = true, .repair = tree_is_gone};
  const auto share = [](size_t peer) { return Decision{Action::share, {"x builds the same wheel"}, {}, peer}; };
  expect_decisions(
      Stage::build,
      {{"fits", {.peers = {fitting}}, share(0)},
       {"ahead of the cache", {.cached = entry, .peers = {fitting}}, share(0)},
       {"the second fits", {.peers = {other_tags, fitting}}, share(1)},
       {"same key, whatever the tags", {.peers = {{.cell = "x", .has_same_key = true}}}, share(0)},
       {"other tags", {.peers = {other_tags}}, first_build},
       {"other inputs", {.peers = {{.cell = "x", .tags_fit = true}}}, first_build},
       {"never built",
        {.peers = {{.cell = "x", .has_same_inputs = true}}},
        {Action::run, {"not built before"}, {"whether the wheel of x serves this cell"}}},
       {"cannot be repaired here", {.peers = {unrepairable}}, build_for_tree},
       {"cannot be repaired here, and has its own", {.cached = entry, .peers = {unrepairable}}, {Action::reuse}}});
}

TEST(Decide, ARepairFollowsItsBuildAndItsLibraries) {
  expect_decisions(
      Stage::repair,
      {{"first time", {.inputs = inputs_of("a")}, {Action::run, {"not repaired before"}}},
       {"cached", {.cached = entry}, {Action::reuse}},
       {"handed over", {.is_handed_over = true}, {Action::reuse}},
       {"just built", {.cached = entry, .was_just_built = true}, {Action::run}},
       {"the builder's repair", {.cached = entry, .builder_repairs_alike = true}, {Action::share}},
       {"changed input", {.inputs = inputs_of("b"), .last_used = entry}, {Action::run, {"source changed: a -> b"}}},
       {"changed library",
        {.cached = entry, .changed_libraries = {"bundled library /lib/libz.so changed"}},
        {Action::run, {"bundled library /lib/libz.so changed"}}}});
}

TEST(Decide, ATestRunsUnlessItPassedWithTheSameKey) {
  expect_decisions(Stage::test, {{"no key", {}, {Action::run}},
                                 {"no pass", {.test_key = "k"}, {Action::run}},
                                 {"passed", {.test_key = "k", .earlier_pass = report::StepRecord{}}, {Action::reuse}}});
}

}  // namespace
}  // namespace wheelyard::plan
