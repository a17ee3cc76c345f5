#include "base/io/file.hpp"

#include <gtest/gtest.h>

#include "base/io/file_system.hpp"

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

}  // namespace wheelyard
