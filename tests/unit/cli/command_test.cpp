#include <fmt/core.h>

#include <cstdlib>

#include "audit/message.hpp"
#include "base/io/file.hpp"
#include "unit/cli/fixture.hpp"

namespace wheelyard::cli {
namespace {

std::string parsed(const std::string& line) {
  SampleProgram sample;
  EXPECT_EQ(sample.run(line), 10) << line;
  return fmt::format("{} w={} mode={} only={} j={} json={}", join(sample.wheels, ","), sample.folder,
                     sample.mode.value_or("unset"), join(sample.only, ","), sample.jobs, sample.json);
}

TEST(Command, ValuesReachTheirTargets) {
  const std::pair<const char*, const char*> table[] = {
      {"fix a -w out", "a w=out mode=unset only= j=0 json=false"},
      {"fix a b --wheel-dir=out -j4 --json --mode full", "a,b w=out mode=full only= j=4 json=true"},
      {"fix a -w first -w last --json --json", "a w=last mode=unset only= j=0 json=true"},
      {"fix --only x a --only y b -w out", "a,b w=out mode=unset only=x,y j=0 json=false"},
      {"fix -w out -- --json", "--json w=out mode=unset only= j=0 json=false"},
  };
  for (const auto& [line, values] : table) EXPECT_EQ(parsed(line), values);
}

TEST(Command, AVariableStandsInForAnAbsentFlag) {
  setenv("SAMPLE_MODE", "fast", 1);
  EXPECT_THAT(parsed("fix a -w out"), testing::HasSubstr("mode=fast"));
  EXPECT_THAT(parsed("fix a -w out --mode full"), testing::HasSubstr("mode=full"));
  setenv("SAMPLE_MODE", "", 1);
  EXPECT_THAT(parsed("fix a -w out"), testing::HasSubstr("mode=unset"));
}

TEST(Command, OnlyTheInnermostCommandRuns) {
  const std::pair<const char*, int> table[] = {
      {"stack list", 20}, {"stack list all", 21}, {"stack list --parse-only", 0}};
  for (const auto& [line, exit_code] : table) EXPECT_EQ(SampleProgram().run(line), exit_code) << line;
}

struct CopyFlags {
  std::vector<fs::path> files = {"default"};
  std::optional<fs::path> folder;
  bool keeps_times = true;
};

// Fails with a message that lists the flags, and that mentions a setting.
void copy_files(const CopyFlags& flags) {
  if (!flags.folder) return;
  const std::string values = fmt::format("{} files from {} to {}, times={}; see ", flags.files.size(),
                                         flags.files.front().string(), flags.folder->string(), flags.keeps_times);
  throw audit::SettingError({values, audit::Setting::exclude}, "");
}

TEST(Command, AnActionOwnsItsFlagsAndItsErrorsNameFlags) {
  const auto run = [](const std::string& line) {
    return run_line(line, [](Command& program) {
      Command command = program.subcommand("copy", "Copy files");
      CopyFlags& flags = command.action(copy_files);
      command.option("FILE", flags.files, "The files");
      command.option("--to DIR", flags.folder, "The folder");
      command.negative_flag("--no-times", flags.keeps_times, "Do not keep the times");
    });
  };
  EXPECT_EQ(run("copy"), 0);
  EXPECT_EQ(test::error_of([&] { run("copy --to d"); }), "1 files from default to d, times=true; see --exclude");
  EXPECT_EQ(test::error_of([&] { run("copy a b --to d --no-times"); }),
            "2 files from a to d, times=false; see --exclude");
}

TEST(Command, ABadLineIsBadUsageWithAHint) {
  const std::tuple<const char*, const char*, const char*> table[] = {
      {"fix a", "--wheel-dir is required", "see `wheelyard fix --help`"},
      {"fix -w out", "WHEEL is required", "see `wheelyard fix --help`"},
      {"fix a -w out --mode slow", "invalid choice: 'slow' (choose from fast, full)", "see `wheelyard fix --help`"},
      {"fix a -w out -j 1.5", "'1.5' is not a whole number", "see `wheelyard fix --help`"},
      {"fix a -w out -j 4294967296", "'4294967296' is not a whole number", "see `wheelyard fix --help`"},
      {"fix a -w out --jsonn", "--jsonn", "did you mean --json? Or see `wheelyard fix --help`"},
      {"stak", "stak", "did you mean stack? Or see `wheelyard --help`"},
      {"stack", "subcommand is required", "see `wheelyard stack --help`"},
  };
  for (const auto& [line, message, hint] : table) {
    try {
      SampleProgram().run(line);
      ADD_FAILURE() << line;
    } catch (const UsageError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(message));
      EXPECT_EQ(error.hint(), hint) << line;
    }
  }
}

}  // namespace
}  // namespace wheelyard::cli
