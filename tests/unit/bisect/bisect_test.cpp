#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "bisect/trial.hpp"

namespace wheelyard::bisect {
namespace {

// Plays a search on a history whose true marks are given, and returns the number of trials.
size_t play(const std::vector<Mark>& truth, std::vector<Mark>& marks) {
  marks.assign(truth.size(), Mark::untried);
  marks.front() = Mark::good;
  marks.back() = Mark::bad;
  size_t trials = 0;
  for (; const auto next = next_point(marks); ++trials) {
    EXPECT_EQ(marks.at(*next), Mark::untried);
    marks[*next] = truth[*next];
  }
  return trials;
}

std::vector<Mark> history_broken_at(size_t culprit, size_t size) {
  std::vector<Mark> truth(culprit, Mark::good);
  truth.resize(size, Mark::bad);
  return truth;
}

TEST(BisectSearch, FindsEveryCulpritInTheLeastNumberOfTrials) {
  std::vector<Mark> marks;
  for (size_t size = 2; size <= 70; ++size) {
    for (size_t culprit = 1; culprit < size; ++culprit) {
      EXPECT_LE(play(history_broken_at(culprit, size), marks), static_cast<size_t>(std::bit_width(size - 2)));
      EXPECT_EQ(bounds_of(marks).bad, culprit);
      EXPECT_EQ(bounds_of(marks).good, culprit - 1);
    }
  }
}

TEST(BisectSearch, LeavesOnlySkippedPointsAroundTheCulprit) {
  std::mt19937 random(4);
  std::vector<Mark> marks;
  for (int round = 0; round < 500; ++round) {
    const size_t size = 2 + random() % 40;
    const size_t culprit = 1 + random() % (size - 1);
    std::vector<Mark> truth = history_broken_at(culprit, size);
    for (size_t i = 1; i + 1 < size; ++i) truth[i] = random() % 3 == 0 ? Mark::skipped : truth[i];
    play(truth, marks);
    const auto [good, bad] = bounds_of(marks);
    EXPECT_LT(good, culprit);
    EXPECT_GE(bad, culprit);
    for (size_t i = good + 1; i < bad; ++i) EXPECT_EQ(truth[i], Mark::skipped);
  }
}

TEST(BisectSearch, StepsOverALongBrokenStretch) {
  std::vector<Mark> truth = history_broken_at(900, 1000);
  std::fill(truth.begin() + 400, truth.begin() + 600, Mark::skipped);
  std::vector<Mark> marks;
  EXPECT_LE(play(truth, marks), 12U);
}

report::StepRecord step_in_state(const std::string& package, const std::string& stage, report::State state,
                                 bool allowed = false) {
  return {.id = package + "/" + stage,
          .stage = report::named<report::Stage>(stage).value(),
          .package = package,
          .state = state,
          .allowed_failure = allowed};
}

TEST(BisectVerdict, AnAllowedFailureCountsOnlyIfItIsTheOneSought) {
  using report::State;
  const auto flaky = step_in_state("ext", "test", State::failed, true);
  const auto check = step_in_state("ext", "check", State::failed);
  EXPECT_EQ(judge_run({.steps = {flaky, check}}, "core", nullptr).failure->id, check.id);
  EXPECT_EQ(judge_run({.steps = {flaky}}, "core", nullptr).mark, Mark::bad);
  EXPECT_EQ(judge_run({.steps = {flaky}}, "core", &flaky).mark, Mark::bad);
  EXPECT_EQ(judge_run({.steps = {step_in_state("ext", "check", State::passed), flaky}}, "core", &check).mark,
            Mark::good);
}

TEST(BisectVerdict, APointIsNotGoodIfTheSoughtStepDidNotRun) {
  using report::State;
  const auto target = step_in_state("ext", "test", State::failed);
  EXPECT_EQ(judge_run({.steps = {step_in_state("ext", "test", State::skipped)}}, "core", &target).mark, Mark::skipped);
  EXPECT_EQ(judge_run({.steps = {step_in_state("core", "repair", State::failed)}}, "core", &target).mark,
            Mark::skipped);
  EXPECT_EQ(judge_run({.steps = {step_in_state("mid", "build", State::failed)}}, "core", &target).mark, Mark::bad);
}

}  // namespace
}  // namespace wheelyard::bisect
