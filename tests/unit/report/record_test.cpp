#include "report/record.hpp"

#include <gmock/gmock.h>

#include "support/errors.hpp"

namespace wheelyard::report {
namespace {

RunRecord record_with_a_failure() {
  RunRecord record{.channel = "nightly", .jobs = 4};
  record.cells = {{.id = "a"}, {.id = "b"}, {.id = "c", .skipped = "needs Windows"}};
  record.steps = {
      {.id = "a/p/build", .cell = "a", .state = State::passed, .seconds = 1.5, .compiler_cache = {{"ccache", 3, 1}}},
      {.id = "b/p/build", .cell = "b", .state = State::failed, .excerpt = {"x.c:1: error: \xff"}},
      {.id = "b/p/test", .cell = "b", .state = State::blocked, .environment = {{"python", "3.12.1"}}},
  };
  record.wheels = {{.package = "p", .size = 5'000'000'000, .bundled = {{"liba-1.so", "/lib/liba.so", "00"}}}};
  return record;
}

TEST(Record, ReadsBackWhatItWrote) {
  const std::string text = to_json_text(record_with_a_failure());
  const RunRecord record = parse_record(text, "run.json");
  EXPECT_EQ(to_json_text(record), text);
  EXPECT_EQ(record.steps[0].compiler_cache->hits, 3);
  EXPECT_EQ(record.steps[2].state, State::blocked);
  EXPECT_EQ(record.wheels[0].size, 5'000'000'000);
}

// The keys are made from the names of the members, so this fails if one is renamed.
TEST(Record, KeepsItsKeys) {
  const RunRecord record{
      .sources = {{}},
      .images = {{}},
      .cells = {{}},
      .steps = {{.findings = {{}}, .upstream = {{}}, .probes = {{}}, .compiler_cache = CompilerCacheUse{}}},
      .wheels = {{.bundled = {{}}}},
      .install = {{}}};
  Strings keys;
  for (const std::string& line : split_lines(to_json_text(record))) {
    if (contains(line, ':')) keys.push_back(split(line, '"').at(1));
  }
  EXPECT_EQ(join(keys, " "),
            "format succeeded wheelyard stack_file host channel date lock stages jobs started_ms seconds interrupted "
            "sources package kind location ref revision images name digest pull "
            "cells id platform python variant skipped state "
            "steps id stage cell package name after state allowed_failure reused reasons started_ms seconds "
            "saved_seconds jobs log error hint excerpt compiler_errors findings severity text rule "
            "upstream package url good bad commit_count symbol_count layout_count commits symbols layouts compared "
            "notes warnings replay artifacts outputs probes name command passed output "
            "environment installed compiler_cache tool hits misses inspection "
            "wheels package cells file distribution version tag size sha256 commit requirements "
            "bundled name source sha256 external changes listed sdists install variant command");
}

TEST(Record, ACellTakesItsWorstState) {
  RunRecord record = record_with_a_failure();
  EXPECT_EQ(outcome_of(record, record.cells[0]).state, State::passed);
  EXPECT_EQ(outcome_of(record, record.cells[1]).step->id, "b/p/build");
  EXPECT_EQ(outcome_of(record, record.cells[2]).state, State::skipped);
  EXPECT_FALSE(record.succeeded());
  record.steps[1].allowed_failure = true;
  EXPECT_TRUE(record.succeeded());
}

TEST(Record, RefusesWhatItCannotRead) {
  const auto error = [](const char* text) { return test::error_of([&] { parse_record(text, "run.json"); }); };
  EXPECT_THAT(error(R"({"format": 2})"), testing::HasSubstr("run.json has format 2"));
  EXPECT_THAT(error(R"({"format": 1})"), testing::HasSubstr("not the record of a run"));
  EXPECT_THAT(error(R"({"format": 1, "succeeded": true, "steps": 3})"), testing::HasSubstr("unexpected shape"));
  EXPECT_EQ(error(R"({"format": 1, "succeeded": true, "added_later": 3})"), "(no error)");
}

}  // namespace
}  // namespace wheelyard::report
