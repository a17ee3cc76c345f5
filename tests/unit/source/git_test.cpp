#include "source/git.hpp"

#include "base/os/parallel.hpp"
#include "repositories.hpp"

namespace wheelyard::source {

using Git = Repositories;
using testing::HasSubstr;

TEST_F(Git, ResolvesEveryKindOfRef) {
  const Strings commits = split_lines(sh(R"(repo up; commit f 1; git tag -am one v1; git tag light; git rev-parse HEAD
    commit f 2; git branch topic/x; git rev-parse HEAD; commit f 3; git rev-parse HEAD
    git checkout -q --detach; commit f 4; git update-ref refs/pull/7/head HEAD; git rev-parse HEAD; git checkout -q main)"));
  const std::map<std::string, int> expected = {
      {"v1", 0},   {"light", 0}, {"refs/tags/v1", 0}, {"topic/x", 1},     {commits[1].substr(0, 8), 1},
      {"main", 2}, {"", 2},      {"pull/7", 3},       {"pull/7/head", 3}, {commits[3], 3}};
  for (const auto& [ref, index] : expected) EXPECT_EQ(resolve_ref(at("up"), ref, options()), commits[index]) << ref;
  EXPECT_EQ(read_git_file({at("up"), commits[3]}, "f", options()), "4\n");
  EXPECT_THAT(test::error_of([&] { resolve_ref(at("up"), "mian", options()); }), HasSubstr("did you mean \"main\""));
  EXPECT_THAT(test::error_of([&] { resolve_ref(at("up"), "abcdef12", options()); }), HasSubstr("no single commit"));
  EXPECT_THAT(test::error_of([&] { check_out({at("up"), std::string(40, 'a')}, at("out"), options()); }),
              HasSubstr("has no commit aaaa"));
}

TEST_F(Git, ACheckoutIsShallowKeepsItsTagAndOutlivesTheRemoteAndTheCache) {
  const std::string commit = sh("repo up; commit f 1; commit f 2; git rev-parse HEAD");
  check_out({at("up"), commit, "main"}, at("first"), options());
  sh("git -C up tag -am two v2.0");
  check_out({at("up"), commit, "v2.0"}, at("second"), options());
  sh("rm -rf up");
  check_out({at("up"), commit, "v2.0"}, at("third"), options());
  EXPECT_EQ(sh("rm -rf cache; cd third; git describe --dirty; git rev-list --count HEAD; cat f"), "v2.0\n1\n2");
}

TEST_F(Git, SubmodulesNestAndGoThroughMirrors) {
  const std::string commit = sh(
      R"((repo leaf; commit f leaf; ln -s f link; commit g g); (repo middle; git submodule -q add ../leaf in/leaf; commit f m)
    repo top; git submodule -q add ../middle 'third party'; git submodule -q add ../leaf unused
    git config -f .gitmodules submodule.unused.update none; commit f top; git rev-parse HEAD; cd ../leaf; commit f newer)");
  FetchOptions mirrored = options();
  mirrored.mirrors = {{"https://", "/nowhere/"}, {"https://git.invalid/", at("").string()}};
  const GitSource source{.url = "https://git.invalid/top", .commit = commit, .submodules = true};
  EXPECT_EQ(read_git_file(source, "third party/in/leaf/link", mirrored), "leaf\n");
  EXPECT_EQ(read_git_file(source, "third party/none", mirrored), std::nullopt);
  check_out(source, at("out"), mirrored);
  EXPECT_EQ(sh("cd out; git status --porcelain; ls unused; git submodule update --recursive; cat third*/in/leaf/f"),
            "leaf");
}

TEST_F(Git, ARemoteRepositoryCannotNameALocalSubmodule) {
  const std::string commit =
      sh("(repo leaf; commit f 1); repo top; git submodule -q add \"$PWD/../leaf\"; commit f 1; git rev-parse HEAD");
  FetchOptions mirrored = options();
  mirrored.mirrors = {{"https://git.invalid/", at("").string()}};
  EXPECT_THAT(test::error_of([&] { check_out({"https://git.invalid/top", commit, "", true}, at("out"), mirrored); }),
              HasSubstr("a folder of this machine"));
}

TEST_F(Git, ManyFetchesShareTheCache) {
  const Strings commits = split_lines(sh("repo up; for i in 0 1 2; do commit f $i; git rev-parse HEAD; done"));
  parallel_for(6, 6, [&](size_t i) {
    check_out({at("up"), commits[i % 3]}, at(std::to_string(i)), options());
    EXPECT_EQ(read_file(at(std::to_string(i)) / "f"), std::to_string(i % 3) + "\n");
  });
}

TEST_F(Git, ADamagedCacheIsAMiss) {
  const GitSource source{at("up"), sh("repo up; commit f 1; git rev-parse HEAD")};
  const std::string blob = "objects/$(git -C ../../../up rev-parse HEAD:f | sed 's,..,&/,')";
  for (const std::string& damage : Strings{"rm " + blob, "rm " + blob + "; echo x >" + blob, "rm -r objects/??",
                                           "rm HEAD", "rm -r refs/wheelyard; touch shallow.lock"}) {
    check_out(source, at("out"), options());
    sh("cd cache/git/up*/; " + damage);
    EXPECT_EQ(read_git_file(source, "f", options()), "1\n") << damage;
    sh("cd cache/git/up*/; " + damage);
    check_out(source, at("out"), options());
    EXPECT_EQ(read_file(at("out/f")), "1\n") << damage;
  }
}

TEST_F(Git, ListsTheFirstParentHistory) {
  const Strings ends =
      split_lines(sh(R"(repo up; git config uploadpack.allowFilter true; commit f good; git rev-parse HEAD
    git checkout -qb side; commit g side; git checkout -q main; commit f one; git merge -qm merge side; commit f bad; git rev-parse HEAD)"));
  Strings subjects;
  for (const Commit& commit : list_commits(at("up"), ends[0], ends[1], options())) subjects.push_back(commit.subject);
  EXPECT_EQ(subjects, (Strings{"one", "merge", "bad"}));
  EXPECT_THAT(test::error_of([&] { list_commits(at("up"), ends[1], ends[0], options()); }),
              HasSubstr("not an ancestor"));
}

TEST(Pin, IsOneRefAmongComments) {
  EXPECT_EQ(parse_pin("\xEF\xBB\xBF# why\r\n v1.2 # note\r\n\r\n", "p"), "v1.2");
  EXPECT_THAT(test::error_of([] { parse_pin("\n", "p.txt"); }), HasSubstr("p.txt is empty"));
  EXPECT_THAT(test::error_of([] { parse_pin("a\nb", "p.txt"); }), HasSubstr("more than one"));
}

}  // namespace wheelyard::source
