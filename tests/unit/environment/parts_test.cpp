#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "environment/install/resolver.hpp"
#include "environment/machine/image_reference.hpp"
#include "environment/provision/environment.hpp"
#include "support/errors.hpp"

namespace wheelyard::environment {

TEST(Requirements, FilesAreFlattened) {
  const Variables files = {
      {"/r/a.txt", "\xEF\xBB\xBFone >= 1  # why\r\n-r sub/b.txt\r\n--constraint=c.txt\r\nx @ https://h/#egg\r\n"},
      {"/r/sub/b.txt", "# note\nMy_Torch[x]==2 \\\n  --hash=sha256:0\n--pre\n"},
      {"/r/c.txt", "my-torch<3\none<2"},
      {"/r/loop.txt", "-rloop.txt"}};
  const auto read = [&](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  };
  EXPECT_EQ(without_projects(read_requirements_file("/r/a.txt", read), {"my.torch"}),
            (Strings{"one >= 1", "--pre", "--constrain one<2", "x @ https://h/#egg"}));
  EXPECT_THAT(test::error_of([&] { read_requirements_file("/r/loop.txt", read); }),
              testing::HasSubstr("includes itself"));
  EXPECT_THAT(test::error_of([&] { read_requirements_file("/r/none.txt", read); }), testing::HasSubstr("/r/none.txt"));
}

TEST(ImageReference, ReadsNamesAsDockerDoes) {
  EXPECT_EQ(ImageReference::parse("debian").qualified(), "docker.io/library/debian:latest");
  EXPECT_EQ(ImageReference::parse("team/builder:1.2").qualified(), "docker.io/team/builder:1.2");
  EXPECT_EQ(ImageReference::parse("host:5000/a/b:t@sha256:0").qualified(), "host:5000/a/b@sha256:0");
  EXPECT_THAT(test::error_of([] { ImageReference::parse("--help"); }), testing::HasSubstr("not the name of an image"));
}

TEST(ImageName, ChangesWithWhatTheDockerfileReadsAndNothingElse) {
  const TempDir context;
  const ImageRecipe recipe{context.path() / "Dockerfile", context.path(), {}, "r", "x86_64"};
  write_file_atomic(recipe.dockerfile, "FROM a\ncopy --chown=1 ./scripts/ \\\n  *.txt /in/\nCOPY --from=b other /x\n");
  write_file_atomic(context.path() / ".dockerignore", "**/*.log\n!scripts/kept.log\n");
  const std::map<std::string, bool> counts = {{"scripts/deep/a.sh", true}, {"a.txt", true},
                                              {"scripts/kept.log", true},  {"scripts/a.log", false},
                                              {"sub/a.txt", false},        {"other", false}};
  for (const auto& [name, expected] : counts) {
    const std::string before = image_name(recipe);
    write_file_atomic(context.path() / name, "x");
    EXPECT_EQ(image_name(recipe) != before, expected) << name;
  }
}

TEST(ImageName, TakesAPatternWithManyDoubleStars) {
  const TempDir context;
  const ImageRecipe recipe{context.path() / "Dockerfile", context.path(), {}, "r", "x86_64"};
  write_file_atomic(recipe.dockerfile, "FROM a\nCOPY . /in/\n");
  write_file_atomic(context.path() / ".dockerignore", join(Strings(30, "**"), "/") + "/ignored\n");
  const fs::path deep = context.path() / join(Strings(30, "d"), "/");
  const std::string before = image_name(recipe);
  write_file_atomic(deep / "ignored", "x");
  EXPECT_EQ(image_name(recipe), before);
  write_file_atomic(deep / "copied", "x");
  EXPECT_NE(image_name(recipe), before);
}

TEST(ShellFileSystem, AgreesWithTheRealOne) {
  const TempDir folder;
  const std::string root = fs::canonical(folder.path());
  const std::string bytes(
      "\x7f"
      "ELF\0\n\n",
      7);
  write_file_atomic(root + "/lib dir/-lib.so.1", bytes, 0755);
  write_file_atomic(root + "/lib dir/.hidden\n*", "");
  fs::create_symlink("lib dir", root + "/lib");
  fs::create_symlink(root + "/lib/-lib.so.1", root + "/lib/lib.so");
  fs::create_symlink("nowhere", root + "/lib/dangling");
  const auto host = host_machine();
  const auto through_shell = shell_file_system(*host);
  const FileSystem& files = *through_shell;
  EXPECT_EQ(files.list(root + "/lib dir"), RootedFileSystem().list(root + "/lib dir"));
  EXPECT_EQ(files.real_path(root + "/lib/lib.so"), root + "/lib dir/-lib.so.1");
  EXPECT_EQ(files.real_path(root + "/lib/dangling"), std::nullopt);
  EXPECT_EQ(files.read_text(root + "/lib/lib.so"), bytes);
  EXPECT_EQ(find_program_in(files, {{"PATH", root + "/lib"}}, "lib.so"), root + "/lib/lib.so");
}

TEST(Python, IsFoundWhereEachToolKeepsIt) {
  for (const std::string place :
       {".pyenv/versions/3.99.1t", "miniforge3/envs/work", ".local/share/uv/python/cpython-3.99.1"}) {
    const TempDir home;
    const auto install = [&](const fs::path& path, const std::string& name) {
      write_file_atomic(home.path() / path, "#!/bin/sh\nprintf '%s\\n' \"$0\" " + name + " 3.99.1 built", 0755);
    };
    install("bin/python3", "3.99");
    install(place + "/bin/python3.99t", "3.99t");
    const Variables variables = {{"HOME", home.path()}, {"PATH", home.path() / "bin"}};
    EXPECT_EQ(find_python(*host_machine(), variables, "3.99t").path, home.path() / place / "bin/python3.99t");
    EXPECT_EQ(find_python(*host_machine(), variables, "3.99").path, home.path() / "bin/python3");
    EXPECT_THAT(test::error_of([&] { find_python(*host_machine(), variables, "3.98"); }), testing::HasSubstr("3.99t"));
  }
}

}  // namespace wheelyard::environment
