#include <gtest/gtest.h>

#include "base/text/text.hpp"
#include "script/script.hpp"

namespace wheelyard::script {
namespace {

// The script's part of the file, with STOP for the check after a command and CLEAR for what resets the errorlevel.
std::string strict_lines(std::string_view script) {
  std::string file = replace_all(strict_batch_file(script), "\r\n", "\n");
  file = replace_all(file, "if %errorlevel% neq 0 exit /b %errorlevel%\n", "STOP\n");
  file = replace_all(file, "\"%ComSpec%\" /d /c exit 0\n", "CLEAR\n");
  return replace_all(replace_all(file, "@echo off\n", ""), "exit /b 0\n", "");
}

TEST(Batch, ChecksAfterEachCommandButNotInsideOne) {
  EXPECT_EQ(strict_lines("a\nrem (\n:label\nb ^\n  c\necho (\n"),
            "a\nSTOP\nrem (\n:label\nb ^\n  c\nSTOP\necho (\nSTOP\n");
  EXPECT_EQ(strict_lines("if exist x (\n  a \")\"\n) else (\n  b\n)\nc"),
            "if exist x (\n  a \")\"\n) else (\n  b\n)\nSTOP\nc\nSTOP\n");
}

TEST(Batch, LeavesAFailureToTheScriptThatHandlesIt) {
  EXPECT_EQ(strict_lines("a || echo no\nb"), "a || echo no\nCLEAR\nb\nSTOP\n");
  EXPECT_EQ(strict_lines("a\nif errorlevel 8 exit /b 1\nb"), "a\nif errorlevel 8 exit /b 1\nCLEAR\nb\nSTOP\n");
}

TEST(Batch, ComesBackFromOtherBatchFiles) {
  EXPECT_EQ(strict_lines("\"a b.BAT\" x\nc.exe d.bat"), "call \"a b.BAT\" x\nSTOP\nc.exe d.bat\nSTOP\n");
}

TEST(Batch, ChecksEachPartOfAPipe) {
  EXPECT_EQ(strict_lines("a 2>&1 | b \"|\""),
            ">\"%wheelyard_pipe%0\" a 2>&1\nSTOP\n<\"%wheelyard_pipe%0\" b \"|\"\nSTOP\n");
}

TEST(Batch, SwitchesToUtf8OnlyWhenItMust) {
  EXPECT_EQ(strict_lines("echo \xc3\xa9"), "chcp.com 65001 >nul\necho \xc3\xa9\nSTOP\n");
}

}  // namespace
}  // namespace wheelyard::script
