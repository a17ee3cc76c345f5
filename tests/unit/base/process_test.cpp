#include "base/process/process.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "base/io/file_lock.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/parallel.hpp"
#include "support/errors.hpp"

namespace wheelyard {

TEST(Process, PassesInputVariablesAndFolder) {
  const TempDir folder;
  const std::string input(3 << 20, 'x');
  const ProcessResult result = run_process({.argv = {"sh", "-c", "cat; echo \"$A$HOME $(pwd -P)\" >&2; exit 3"},
                                            .variables = Variables{{"A", "a b"}},
                                            .folder = folder.path(),
                                            .input = input});
  EXPECT_EQ(result.out, input);
  EXPECT_EQ(result.err, "a b " + fs::canonical(folder.path()).string() + "\n");
  EXPECT_EQ(result.ending(), "exited with code 3");
}

// By the rules of CommandLineToArgvW.
TEST(Process, QuotesWordsForWindowsPrograms) {
  EXPECT_EQ(windows_command_line({"a", "", "b c", R"(d\e\)", R"(f g\)", R"(h\"i)"}),
            R"(a "" "b c" d\e\ "f g\\" "h\\\"i")");
}

TEST(Process, SurvivesAChildThatIgnoresItsInput) {
  EXPECT_TRUE(run_process({.argv = {"true"}, .input = std::string(3 << 20, 'x')}).ok());
}

TEST(Process, FailuresNameTheCause) {
  using testing::HasSubstr;
  EXPECT_THAT(test::error_of([] { run_process({.argv = {"no-such-program"}}); }), HasSubstr("no-such-program"));
  EXPECT_THAT(test::error_of([] { run_process({.argv = {"true"}, .folder = "/no/folder"}); }), HasSubstr("/no/folder"));
  EXPECT_THAT(test::error_of([] { run_checked({.argv = {"sh", "-c", "echo why >&2; kill -9 $$"}}); }),
              HasSubstr("sh was killed by signal 9 (Killed)\n  why"));
}

TEST(Process, ThreadsGetTheirOwnOutput) {
  parallel_for(40, 8, [](size_t i) {
    const std::string text = std::to_string(i);
    EXPECT_EQ(run_checked({.argv = {"cat"}, .input = text}), text);
  });
}

// Each test below would hang if the process that holds the lock lived on.
TEST(Process, WhatAChildLeavesBehindIsStoppedEvenInAnotherGroup) {
  const TempDir folder;
  run_checked({.argv = {"bash", "-c", "set -m; exec 9>lock; flock 9; sleep 9999 &"}, .folder = folder.path()});
  const FileLock lock(folder.path() / "lock");
}

TEST(Process, ATimeLimitStopsTheTree) {
  const TempDir folder;
  const ProcessResult result = run_process({.argv = {"flock", "lock", "sleep", "9999"},
                                            .folder = folder.path(),
                                            .time_limit = std::chrono::milliseconds(100)});
  EXPECT_EQ(result.ending(), "ran past its time limit");
  const FileLock lock(folder.path() / "lock");
}

TEST(ProcessDeathTest, CtrlCStopsChildrenButNotCleanUp) {
  const auto interrupt_then_clean_up = [] {
    try {
      run_process({.argv = {"sh", "-c", "kill -INT $PPID; sleep 9999"}});
    } catch (const Interrupted& error) {
      if (run_process({.argv = {"true"}, .is_cleanup = true}).ok()) std::_Exit(error.exit_code());
    }
  };
  EXPECT_EXIT(interrupt_then_clean_up(), testing::ExitedWithCode(130), "");
}

TEST(ProcessDeathTest, ChildrenDoNotOutliveAKilledProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a fork would share this process's reaper
  const fs::path lock = fs::temp_directory_path() / "wheelyard-killed-test.lock";
  const std::string script = R"(read -r go; set -m; exec 9>"$0"; flock 9; sleep 9999 & kill -KILL $PPID; wait)";
  EXPECT_EXIT(run_process({.argv = {"bash", "-c", script, lock}, .input = "go\n"}), testing::KilledBySignal(SIGKILL),
              "");
  const FileLock released(lock);
  remove_tree(lock);
}

TEST(Log, MasksSecretsWhereverTheOutputIsCut) {
  const TempDir folder;
  add_secret("s3cr3t/value");
  const std::string text = "a s3cr3t/value b s3cr3t%2Fvalue https://me:pw@host/x@y ssh://git@host";
  for (size_t cut = 0; cut <= text.size(); ++cut) {
    Log log(folder.path() / "log");
    log.write(text.substr(0, cut));
    log.write(text.substr(cut));
    log.flush();
    EXPECT_EQ(read_file(log.path()), "a *** b *** https://***@host/x@y ssh://git@host\n");
  }
}

TEST(Log, MasksSecretsInEndlessLines) {
  const TempDir folder;
  add_secret("s3cr3t/value");
  Log log(folder.path() / "log");
  for (int i = 0; i < 50000; ++i) {
    log.write("/value s3");
    log.write("cr3t");
  }
  log.line("");
  EXPECT_EQ(replace_all(read_file(log.path()), " ***", ""), "/value s3cr3t\n\n");
}

TEST(Log, GetsBothOutputsInOrder) {
  Log log;
  run_checked({.argv = {"sh", "-c", "echo 1; echo 2 >&2; printf 3"}, .log = &log});
  EXPECT_EQ(log.tail(2), "2\n3");
}

TEST(Process, IsStoppedIfItsCapturedOutputNeverEnds) {
  EXPECT_THAT(test::error_of([] { run_process({.argv = {"yes"}}); }),
              testing::StartsWith("yes printed more than 100.0 MB"));
}

TEST(FileLock, SharedHoldersExcludeOnlyAnExclusiveOne) {
  const TempDir folder;
  const fs::path path = folder.path() / "new/lock";
  {
    const FileLock reader(path, FileLock::Mode::shared);
    EXPECT_TRUE(FileLock::try_lock(path, FileLock::Mode::shared));
    EXPECT_FALSE(FileLock::try_lock(path));
  }
  const FileLock writer(path);
  EXPECT_FALSE(FileLock::try_lock(path, FileLock::Mode::shared));
}

}  // namespace wheelyard
