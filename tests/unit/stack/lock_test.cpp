#include "stack/lock.hpp"

#include "base/io/file.hpp"
#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {
namespace {

const std::string locked_stack = R"(
matrix.platform = "manylinux_x86_64"
package.torch = { git = "https://example.org/torch", ref = "main" }
package.vision = { git = "https://example.org/vision", pin = "torch:vision.txt" }
package.numpy.wheel = "numpy<3"
package.own.path = "."
)";

Lock sample_lock() {
  Lock lock{{"nightly", {"dated=true"}, {"torch=main"}, "3.12"}, "20261225"};
  lock.sources["torch: git https://example.org/torch@main"].commit = std::string(40, 'a');
  lock.sources["vision: git https://example.org/vision pinned by torch:vision.txt"].commit = std::string(40, 'b');
  lock.sources["numpy: wheel numpy<3 for cp312-manylinux_x86_64"] = {"", "2.0", "https://example.org/n.whl", "n.whl",
                                                                     std::string(64, 'c')};
  lock.requirements["build"] = {"setuptools==80.0"};
  lock.images["builder:1"] = "builder@sha256:00";
  return lock;
}

std::string misfit(const Lock& lock, const Stack& stack) {
  return test::error_of([&] { check_lock_fits(lock, stack, stack.cells); });
}

}  // namespace

TEST(Lock, ReadsWhatItWrites) {
  const std::string text = format_lock(sample_lock());
  EXPECT_EQ(parse_lock(text, "l"), sample_lock());
  EXPECT_EQ(format_lock(parse_lock("\xef\xbb\xbf" + replace_all(text, "\n", "\r\n"), "l")), text);
}

TEST(Lock, HoldsHistoriesAndChecksThem) {
  Lock lock = sample_lock();
  const std::string commit(40, 'a');
  lock.histories["torch: tagged"] = {{{"v1", commit}, {"release/2", commit + " 1700000000"}}, {commit}};
  lock.histories["vision: without tags"] = {};
  EXPECT_EQ(parse_lock(format_lock(lock), "l"), lock);
  for (const LockedHistory& bad : {LockedHistory{{{"v1\nreset x", commit}}, {}}, LockedHistory{{{"v1", ""}}, {}},
                                   LockedHistory{{{"v1", commit + " noon"}}, {}}, LockedHistory{{}, {"main"}}}) {
    lock.histories["torch: tagged"] = bad;
    EXPECT_THAT(test::error_of([&] { parse_lock(format_lock(lock), "l"); }), testing::HasSubstr("is not valid"));
  }
}

TEST(Lock, ItsBytesAreAContract) {
  Lock lock{{}, "20261225"};
  lock.sources["b: sdist b"].version = "1";
  lock.sources["a: git u@HEAD"].commit = "0123abc";
  EXPECT_EQ(format_lock(lock), R"({
  "format": 1,
  "channel": "dev",
  "date": "20261225",
  "python": "",
  "set": [],
  "source": [],
  "sources": {
    "a: git u@HEAD": {
      "commit": "0123abc"
    },
    "b: sdist b": {
      "version": "1"
    }
  },
  "requirements": {},
  "images": {}
}
)");
}

TEST(Lock, HoldsNoCredentials) {
  Lock lock = sample_lock();
  lock.choices.sets = {"index-url=https://me:hunter2@example.org/simple"};
  lock.choices.sources = {"torch=https://hunter2@example.org/torch@main", "a=ssh://git:hunter2@example.org/a"};
  lock.sources["x"].url = "https://me:hunter2@example.org/x.whl";
  lock.requirements["https://hunter2@example.org"] = {"a @ git+https://me:hunter2@example.org/a@v1"};
  EXPECT_THAT(format_lock(lock), AllOf(Not(HasSubstr("hunter2")), HasSubstr("https://example.org/torch@main"),
                                       HasSubstr("ssh://git@example.org/a")));
}

TEST(Lock, RefusesNewerAndDamagedOnes) {
  const std::string text = format_lock(sample_lock());
  const auto fault = [](const std::string& bytes) { return test::error_of([&] { parse_lock(bytes, "my.lock"); }); };
  EXPECT_THAT(fault(R"({"format": 2})"), AllOf(HasSubstr("my.lock has format 2"), HasSubstr("upgrade")));
  EXPECT_THAT(fault(replace_all(text, std::string(40, 'a'), "--upload-pack=x")), HasSubstr("commit of 'torch"));
  EXPECT_THAT(fault(replace_all(text, "\"n.whl", "\"../n.whl")), HasSubstr("filename"));
  EXPECT_THAT(fault(replace_all(text, "20261225", "today")), HasSubstr("date"));
  for (size_t length = 0; length + 1 < text.size(); ++length) {
    ASSERT_THAT(fault(text.substr(0, length)), HasSubstr("my.lock is not a lock"));
  }
}

TEST(Lock, FitsUntilASourceChanges) {
  EXPECT_EQ(misfit(sample_lock(), stack_of(locked_stack + "test.command = 'new'")), "(no error)");
  EXPECT_THAT(misfit(sample_lock(), stack_of(replace_all(locked_stack, "main", "v2"))),
              AllOf(HasSubstr("no longer fits w.toml"), HasSubstr("torch@v2"), HasSubstr("torch@main")));
  EXPECT_THAT(misfit(sample_lock(), stack_of(locked_stack + "package.new.sdist = 'new'")),
              HasSubstr("no such package"));
  EXPECT_THAT(misfit(sample_lock(), stack_of(locked_stack + "matrix.python = '3.13'")), HasSubstr("for cp313"));
}

TEST(Lock, AChangedPinFileDoesNotFit) {
  const TempDir folder;
  write_file_atomic(folder.path() / "pin", "aaaa\n");
  const Stack stack =
      parse_stack("format = 1\npackage.a = { git = 'u', pin = 'pin' }", folder.path() / "w.toml", {.python = "3.12"});
  Lock lock;
  lock.sources[unlocked_sources(lock, stack, stack.cells).at(0)] = {};
  write_file_atomic(folder.path() / "pin", "aaaa\r\n");
  EXPECT_EQ(misfit(lock, stack), "(no error)");
  write_file_atomic(folder.path() / "pin", "bbbb\n");
  EXPECT_THAT(misfit(lock, stack), HasSubstr("no longer fits"));
}

TEST(Lock, UnlockingAPackageUnlocksWhatItPins) {
  Lock lock = sample_lock();
  EXPECT_THAT(unlock_packages(lock, stack_of(locked_stack), {"torch"}), ElementsAre("torch", "vision"));
  ASSERT_EQ(lock.sources.size(), 1U);
  EXPECT_TRUE(lock.sources.begin()->first.starts_with("numpy"));
}

}  // namespace wheelyard::stack
