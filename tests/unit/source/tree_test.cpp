#include "source/tree.hpp"

#include "repositories.hpp"

namespace wheelyard::source {

using Trees = Repositories;
using testing::HasSubstr;

TEST_F(Trees, AFolderIsItsFilesLessWhatIsIgnoredWithOrWithoutARepository) {
  for (const std::string start :
       {"repo a", "mkdir a; cd a", "repo a; commit f 1; mkdir b; cd b", "repo a; commit .gitignore b; mkdir b; cd b"}) {
    const fs::path folder = sh("rm -rf a; " + start + "; echo '*.o' >.gitignore; echo 1 >kept; mkdir wheelhouse; pwd");
    const Tree tree{.location = folder, .left_out = {folder / "wheelhouse", folder / "missing"}};
    const std::string id = content_id(tree);
    sh("cd " + folder.string() + "; mkdir .wheelyard; touch x.o wheelhouse/w .wheelyard/log kept");
    EXPECT_EQ(content_id(tree), id) << start;
    const fs::path copy = materialize(tree, at("out"), Reuse::nothing, options());
    EXPECT_EQ(sh("cd " + copy.string() + "; ls -A | grep -vx .git"), ".gitignore\nkept") << start;
    fs::permissions(folder / "kept", fs::perms::owner_exec, fs::perm_options::add);
    EXPECT_NE(content_id(tree), id) << start;
  }
}

TEST_F(Trees, GitDescribesTheCopyAsItDoesTheOriginal) {
  sh(R"((repo lib; commit l 1); repo a; commit LICENSE text; git submodule -q add ../lib pkg/lib; ln -s ../LICENSE pkg/LICENSE
    commit wheelyard.toml 1; git tag -am v v1.0; commit pkg/f 2; git gc -q; git worktree add -q ../linked
    git clone -q --shared . ../shared; git clone -q --depth 2 "file://$PWD" ../shallow)");
  for (const std::string name : {"a", "a/pkg", "linked", "shared/pkg", "shallow"}) {
    const Tree tree{.location = at(name), .left_out = {at(name) / "wheelyard.toml"}};
    const std::string copy = materialize(tree, at("out"), Reuse::nothing, options());
    EXPECT_EQ(sh("git -C " + copy + " describe --dirty"), sh("git -C " + name + " describe --dirty")) << name;
    EXPECT_EQ(read_file(copy + "/LICENSE"), "text\n") << name;
  }
  sh("echo 3 >a/pkg/f");
  materialize({.location = at("a/pkg")}, at("out"), Reuse::nothing, options());
  EXPECT_THAT(sh("rm -rf a; cat out/pkg/lib/l; git -C out/pkg describe --dirty"),
              testing::MatchesRegex("1\nv1.0-1-g.*-dirty"));
}

TEST_F(Trees, ACommitChangesOnlyASourceThatAsksGitForItsVersion) {
  sh("repo a; commit plain/pyproject.toml ''x; commit scm/pyproject.toml '[tool.setuptools_scm]'");
  const Tree plain{.location = at("a/plain")};
  const Tree scm{.location = at("a/scm")};
  const Strings before = {content_id(plain), content_id(scm)};
  sh("cd a; commit other 1");
  EXPECT_EQ(content_id(plain), before[0]);
  EXPECT_NE(content_id(scm), before[1]);
}

TEST_F(Trees, PatchesAndPlacedSourcesApplyToEveryKind) {
  const std::string commit =
      sh(R"(mkdir guest; echo guest >guest/g; repo a; commit third/old 1; commit f old; git rev-parse HEAD
    echo new >f; git diff >../p.patch; git checkout -q f; git archive --prefix=a-1/ -o ../a.tar.gz HEAD; git archive -o ../a.zip HEAD
    cd ..; repo mono; tar xf ../a.tar.gz; commit x 1)");
  for (Tree tree : {Tree{.location = at("a")}, Tree{.location = at("mono/a-1")},
                    Tree{.kind = Tree::Kind::git, .location = at("a"), .commit = commit},
                    Tree{.kind = Tree::Kind::archive, .location = at("a.tar.gz")},
                    Tree{.kind = Tree::Kind::archive, .location = at("a.zip")}}) {
    SCOPED_TRACE(tree.location);
    const std::string plain = content_id(tree);
    tree.patches = {at("p.patch")};
    tree.placed = {{.location = at("guest"), .place_at = "third/"}};
    EXPECT_NE(content_id(tree), plain);
    EXPECT_EQ(read_tree_file(tree, "f", options()), "new\n");
    EXPECT_EQ(read_tree_file(tree, "third/g", options()), "guest\n");
    EXPECT_EQ(read_tree_file(tree, "none", options()), std::nullopt);
    EXPECT_EQ(sh("cd " + materialize(tree, at("out"), Reuse::nothing, options()).string() + "; cat f third/*"),
              "new\nguest");
    tree.patches.push_back(at("p.patch"));
    EXPECT_THAT(test::error_of([&] { materialize(tree, at("bad"), Reuse::nothing, options()); }),
                HasSubstr("p.patch does not apply"));
    EXPECT_EQ(sh("ls | grep -c ^bad || true"), "0");
  }
  EXPECT_EQ(sh("cat a/f a/third/*"), "old\n1");
}

TEST_F(Trees, ASourceIsNeverPlacedOutsideItsHost) {
  sh("mkdir a guest keep; touch keep/x; ln -s \"$PWD/keep\" a/link");
  for (const char* place : {"../keep", ".", "link/x"}) {
    const Tree tree{.location = at("a"), .placed = {{.location = at("guest"), .place_at = place}}};
    EXPECT_THAT(test::error_of([&] { materialize(tree, at("out"), Reuse::nothing, options()); }),
                HasSubstr("not inside"));
  }
  EXPECT_TRUE(fs::is_regular_file(at("keep/x")));
}

TEST_F(Trees, AnUpdateTouchesOnlyWhatChanged) {
  sh("repo a; mkdir was_folder; touch same changed gone was_folder/f; commit f 1");
  const Tree tree{.location = at("a")};
  materialize(tree, at("out"), Reuse::build_files, options());
  sh("touch -d 2020-01-01 out/built.o; touch -d 2019-01-01 out/same; cd a; rm -r gone was_folder; echo 2 >was_folder; "
     "echo 2 >changed; touch -d 2001-01-01 changed");
  materialize(tree, at("out"), Reuse::build_files, options());
  EXPECT_EQ(sh("cd out; echo *; echo $(find changed same -newer built.o)"),
            "built.o changed f same was_folder\nchanged");
}

TEST_F(Trees, AnArchiveKeepsModesTimesLinksAndNamesButCannotLeaveItsFolder) {
  sh(R"(mkdir -p p-1 elsewhere; cd p-1; echo 1 >run; chmod +x run; touch -d @1500000000 run; ln -s run soft; ln run hard; touch é; cd ..
    tar --format=pax -cJf good.tar.xz p-1; tar -cPf up.tar --transform 's,^p-1/run,../escaped,' p-1/run
    ln -s "$PWD/elsewhere" p-1/out; tar -cf link.tar p-1/out; tar -rf link.tar --transform 's,run,out/escaped,' p-1/run
    head -c 100 good.tar.xz >cut.tar.xz)");
  const auto unpack = [&](const char* name) {
    materialize({.kind = Tree::Kind::archive, .location = at(name)}, at("out"), Reuse::nothing, options());
  };
  unpack("good.tar.xz");
  EXPECT_EQ(sh("cd out; test -x run -a -f é; readlink soft; cat hard; stat -c %Y run hard | sort | head -1"),
            "run\n1\n1500000000");
  EXPECT_THAT(test::error_of([&] { unpack("up.tar"); }), HasSubstr("leads out"));
  EXPECT_THAT(test::error_of([&] { unpack("link.tar"); }), HasSubstr("p-1/out"));
  EXPECT_THAT(test::error_of([&] { unpack("cut.tar.xz"); }), HasSubstr("cannot read the archive"));
  EXPECT_EQ(sh("find . -name escaped"), "");
}

}  // namespace wheelyard::source
