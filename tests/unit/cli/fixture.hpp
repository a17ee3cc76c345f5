#pragma once

// A small program with each kind of command, flag and argument.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/command.hpp"
#include "support/errors.hpp"

namespace wheelyard::cli {

inline int run_line(const std::string& line, const std::function<void(Command&)>& declare) {
  Strings words = split(trim("wheelyard " + line), ' ');
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  return run_command_line(static_cast<int>(argv.size()), argv.data(), declare);
}

struct SampleProgram {
  Strings wheels;
  std::string folder;
  std::optional<std::string> mode;
  Strings only;
  unsigned jobs = 0;
  bool json = false;
  std::string text;
  Usage usage;

  // The exit code tells which command ran.
  void declare(Command& program) {
    Command fix = program.subcommand("fix", "Fix wheels");
    fix.option("WHEEL", wheels, "The wheels").required();
    fix.option("-w,--wheel-dir DIR", folder, "Where to write").required();
    fix.option("--mode", mode, "How").choices({"fast", "full"}).env("SAMPLE_MODE");
    fix.option("--only GLOB", only, "Which cells");
    fix.option("-j,--jobs N", jobs, "How many at once");
    fix.flag("--json", json, "Print JSON");
    fix.examples({"wheelyard fix a.whl -w out"});
    fix.action([] { return 10; });

    Command group = program.subcommand("stack", "Work on a stack");
    Command list = group.subcommand("list", "List it");
    list.option("PACKAGE", text, "A package");
    list.option("-f,--file FILE", text, "The stack file");
    list.option("--lock FILE|last-green", text, "The lock");
    list.option("--only", only, "Which cells");
    list.option("--source", only, "A source");
    list.option("--set", only, "A key");
    list.action([] { return 20; });
    list.subcommand("all", "List more").action([] { return 21; });
    group.subcommand("show", "Show it").option("CELL", text, "A cell");
    usage = program.usage();
  }

  int run(const std::string& line) {
    return run_line(line, [this](Command& program) { declare(program); });
  }

  std::string output_of(const std::string& line) {
    testing::internal::CaptureStdout();
    const int exit_code = run(line);
    std::string output = testing::internal::GetCapturedStdout();
    EXPECT_EQ(exit_code, 0) << line;
    return output;
  }
};

}  // namespace wheelyard::cli
