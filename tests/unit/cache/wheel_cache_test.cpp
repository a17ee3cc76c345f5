#include "cache/wheel_cache.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"

namespace wheelyard::cache {
namespace {

class WheelCacheTest : public testing::Test {
 protected:
  CacheEntry store(const std::string& source, const std::string& bytes = "wheel bytes") const {
    CacheEntry entry{.slot = {"build", "p", "cell"},
                     .file = "p-1-py3-none-any.whl",
                     .sha256 = sha256_hex(bytes),
                     .size = bytes.size()};
    entry.inputs.add("source", source);
    const TempDir built(folder.path());
    write_file_atomic(built.path() / entry.file, bytes);
    cache.store(entry, built.path() / entry.file);
    return entry;
  }
  fs::path stored(const CacheEntry& entry, const std::string& file) const {
    return folder.path() / "v1/entries" / entry.key() / file;
  }

  TempDir folder;
  WheelCache cache{folder.path()};
  fs::path out = folder.path() / "out";
};

TEST_F(WheelCacheTest, AFetchedWheelOutlivesItsEntry) {
  const CacheEntry entry = store("a");
  ASSERT_TRUE(cache.fetch(entry.key(), out));
  cache.remove(entry.key());
  EXPECT_EQ(read_file(out / entry.file), "wheel bytes");
  EXPECT_FALSE(cache.fetch(entry.key(), out));
}

TEST_F(WheelCacheTest, AnEntryCutOrChangedAtAnyByteIsAMiss) {
  const std::string text = format_entry(store("a"));
  ASSERT_TRUE(parse_entry(text));
  for (size_t i = 0; i < text.size(); ++i) {
    std::string changed = text;
    changed[i] ^= 1;
    EXPECT_FALSE(parse_entry(changed)) << i;
    EXPECT_FALSE(parse_entry(text.substr(0, i))) << i;
  }
}

TEST_F(WheelCacheTest, ADamagedWheelIsAMissAndIsReplaced) {
  const CacheEntry entry = store("a");
  std::ofstream(stored(entry, entry.file)) << "wheel bytez";
  EXPECT_FALSE(cache.fetch(entry.key(), out));
  EXPECT_FALSE(fs::exists(out / entry.file));
  store("a");
  EXPECT_TRUE(cache.fetch(entry.key(), out));
}

TEST_F(WheelCacheTest, TrimmingDropsTheLeastRecentlyUsed) {
  const std::string bytes(10'000, 'x');
  const std::vector entries{store("a", bytes), store("b", bytes), store("c", bytes)};
  for (int i = 0; i < 3; ++i) {
    fs::last_write_time(stored(entries[i], "entry"), fs::file_time_type::clock::now() - std::chrono::hours(3 - i));
  }
  ASSERT_TRUE(cache.fetch(entries[0].key(), out));
  const auto removed = cache.trim(25'000);
  ASSERT_EQ(removed.size(), 1);
  EXPECT_EQ(removed[0].key, entries[1].key());
  EXPECT_EQ(cache.list().size(), 2);
}

TEST_F(WheelCacheTest, ConcurrentUsersGetARightWheelOrAMiss) {
  const std::string key = store("a").key();
  parallel_for(120, 6, [&](size_t i) {
    const fs::path mine = out / std::to_string(i);
    if (i % 3 == 0) store("a", "bytes of " + std::to_string(i));
    if (i % 10 == 1) cache.trim(0);
    if (const auto entry = cache.fetch(key, mine)) {
      EXPECT_EQ(file_sha256_hex(mine / entry->file), entry->sha256);
    }
  });
}

TEST(Inputs, NamesWhatChanged) {
  Inputs before;
  before.add("version", "1.0");
  before.add_list("build requirements", {"a==1", "b==1"});
  before.add_opaque("variable X", "private");
  before.add("patches", "p");
  before.add("source", "s");
  Inputs now;
  now.add("version", "1.1");
  now.add_list("build requirements", {"a==1", "b==2"});
  now.add_opaque("variable X", "other");
  now.add("image", "i");
  now.add_unresolved("source");
  EXPECT_THAT(now.changes_since(before),
              testing::ElementsAre("build requirements changed: b==1 -> b==2", "image added", "variable X changed",
                                   "version changed: 1.0 -> 1.1", "patches removed"));
  EXPECT_THAT(now.unresolved(), testing::ElementsAre("source"));
}

TEST(Inputs, TheKeyDependsOnContentAndNotOnOrder) {
  const auto key = [](const Strings& first, const Strings& second, bool swap) {
    Inputs inputs;
    if (swap) inputs.add_list("b", second);
    inputs.add_list("a", first);
    if (!swap) inputs.add_list("b", second);
    return inputs.key();
  };
  EXPECT_EQ(key({"x"}, {"y"}, false), key({"x"}, {"y"}, true));
  EXPECT_NE(key({"ab", "c"}, {}, false), key({"a", "bc"}, {}, false));
  EXPECT_NE(key({"x"}, {}, false), key({}, {"x"}, false));
}

}  // namespace
}  // namespace wheelyard::cache
