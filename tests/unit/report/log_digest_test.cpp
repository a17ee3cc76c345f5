#include "report/log_digest.hpp"

#include <gmock/gmock.h>

namespace wheelyard::report {
namespace {

using testing::Contains;
using testing::ElementsAre;

std::string chatter(int lines) {
  std::string text;
  for (int i = 0; i < lines; ++i) text += "[" + std::to_string(i) + "] Building CXX object\n";
  return text;
}

TEST(LogDigest, FindsAnErrorFarFromTheEnd) {
  const LogDigest digest = digest_log(MemorySource(chatter(500) + "a.cpp:3:5: error: 'deleteNode' was not declared\n" +
                                                   chatter(500) + "ninja: stopped"));
  EXPECT_EQ(digest.excerpt.front(), "a.cpp:3:5: error: 'deleteNode' was not declared");
  EXPECT_THAT(digest.excerpt, Contains("..."));
  EXPECT_EQ(digest.excerpt.back(), "ninja: stopped");
  EXPECT_LT(digest.excerpt.size(), 20);
}

TEST(LogDigest, ListsEachCompilerErrorOnce) {
  const LogDigest digest =
      digest_log(MemorySource("\x1b[01m\x1b[Ka.h:1:2:\x1b[m\x1b[K \x1b[01;31m\x1b[Kerror: \x1b[m\x1b[Kno 'unpack'\n"
                              "b.cpp:9:1: error: no 'unpack'\r\n"
                              "c.cpp:1:10: fatal error: x.h: No such file or directory\n"
                              "k.cu(7): error: identifier \"y\" is undefined\n"
                              "d.cpp(4): error C2065: 'z': undeclared identifier\n"
                              "e.cpp:(.text+0x5): undefined reference to `f()'\n"
                              "collect2: error: ld returned 1 exit status\n"
                              "g.cpp:2:2: warning: unused\n"));
  EXPECT_THAT(
      digest.compiler_errors,
      ElementsAre("a.h:1:2: error: no 'unpack' (2 times)", "c.cpp:1:10: fatal error: x.h: No such file or directory",
                  "k.cu(7): error: identifier \"y\" is undefined", "d.cpp(4): error C2065: 'z': undeclared identifier",
                  "undefined reference to `f()'"));
}

TEST(LogDigest, ShowsTheEndWhenNothingLooksLikeAnError) {
  const LogDigest digest = digest_log(MemorySource(chatter(100) + "10%\r100%\n" + std::string(5'000'000, 'x')));
  ASSERT_EQ(digest.excerpt.size(), 20);
  EXPECT_EQ(digest.excerpt[18], "100%");
  EXPECT_EQ(digest.excerpt[19], std::string(400, 'x') + "...");
}

}  // namespace
}  // namespace wheelyard::report
