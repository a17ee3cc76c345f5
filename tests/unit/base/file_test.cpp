#include "base/file.hpp"

#include <gtest/gtest.h>

#include "base/background_hasher.hpp"
#include "base/file_system.hpp"
#include "base/hash.hpp"

namespace wheelyard {

TEST(AtomicFile, AnAbandonedFileLeavesNothingNotEvenItsFolders) {
  const TempDir folder;
  {
    AtomicFile file(folder.path() / "a/b/file");
    file.append(std::string(1 << 20, 'x'));
  }
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(AtomicFile, ReplacesOnlyOnCommit) {
  const TempDir folder;
  const fs::path path = folder.path() / "file";
  write_file_atomic(path, "old");
  AtomicFile file(path);
  file.append("new" + std::string(1 << 20, 'x'));
  file.append("tail");
  file.overwrite(0, "N");
  file.overwrite(file.size() - 1, "L");
  EXPECT_EQ(read_file(path), "old");
  file.commit();
  EXPECT_EQ(read_file(path), "New" + std::string(1 << 20, 'x') + "taiL");
  EXPECT_EQ(RootedFileSystem(folder.path()).list("/"), Strings{"file"});
}

TEST(FileSystem, LinksStayInsideTheRoot) {
  const TempDir root;
  write_file_atomic(root.path() / "usr/lib/libx.so.1.2", "x");
  fs::create_symlink("/usr/lib", root.path() / "lib");
  fs::create_symlink("../../../../usr/lib/libx.so.1.2", root.path() / "usr/lib/libx.so.1");
  fs::create_symlink("loop", root.path() / "loop");
  const RootedFileSystem files(root.path());
  EXPECT_EQ(files.real_path("/lib/libx.so.1"), "/usr/lib/libx.so.1.2");
  EXPECT_EQ(files.real_path("/loop"), std::nullopt);
  EXPECT_EQ(files.real_path("/../etc/passwd"), std::nullopt);
  EXPECT_EQ(files.glob("/lib/*.1"), Strings{"/lib/libx.so.1"});
}

TEST(Hash, InTheBackgroundIsTheSame) {
  std::string all;
  BackgroundHasher hasher(true);
  for (char piece = 0; piece < 14; ++piece) {
    hasher.update(std::string(700'001, piece));
    all.append(700'001, piece);
  }
  EXPECT_EQ(hasher.finish(), sha256(all));
}

TEST(Hash, MatchesPublishedVectors) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

}  // namespace wheelyard
