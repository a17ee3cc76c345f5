#include "cli/usage.hpp"
#include "unit/cli/fixture.hpp"

namespace wheelyard::cli {
namespace {

TEST(Help, ListsArgumentsOptionsAndExamples) {
  EXPECT_EQ(SampleProgram().output_of("fix --help"), R"(Fix wheels

Usage: wheelyard fix WHEEL... -w DIR [OPTIONS]

Arguments:
  WHEEL  The wheels

Options:
  -w, --wheel-dir DIR  Where to write
  --mode fast|full     How [env: SAMPLE_MODE]
  --only GLOB          Which cells
  -j, --jobs N         How many at once
  --json               Print JSON

Examples:
  wheelyard fix a.whl -w out
)");
}

TEST(Help, IsThatOfTheInnermostCommand) {
  const std::pair<const char*, const char*> table[] = {
      {"", "Usage: wheelyard COMMAND [OPTIONS]\n\nCommands:\n  fix    Fix wheels\n  stack  Work on a stack\n"},
      {"stack -h", "Usage: wheelyard stack COMMAND\n"},
      {"stack show -h", "Usage: wheelyard stack show [CELL]\n"},
  };
  for (const auto& [line, part] : table) {
    const std::string help = SampleProgram().output_of(line);
    EXPECT_THAT(help, testing::HasSubstr(part));
    EXPECT_THAT(help, testing::Not(testing::HasSubstr("--parse-only")));
  }
}

TEST(Help, LongTextWrapsUnderItsColumnAndALongTermGetsALine) {
  const std::string long_flag = "--" + std::string(29, 'x');
  const std::string long_word(90, 'w');
  const Usage usage{.name = "p", .options = {{{"-a"}, "", long_word + " wraps"}, {{long_flag}, "", "below"}}};
  EXPECT_THAT(help_text(usage),
              testing::EndsWith("  -a  " + long_word + "\n      wraps\n  " + long_flag + "\n      below\n"));
}

}  // namespace
}  // namespace wheelyard::cli
