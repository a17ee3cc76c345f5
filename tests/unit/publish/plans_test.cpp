#include "publish/index/plans.hpp"

#include <gmock/gmock.h>

#include <random>

#include "index_fixture.hpp"
#include "publish/index/retention.hpp"
#include "publish/index/state.hpp"
#include "support/errors.hpp"

namespace wheelyard::publish {

using fixture::file;
using fixture::index_of;

TEST(Prune, CountsVersionsWithoutLabelsOrYanks) {
  IndexFile yanked = file("a-4");
  yanked.yanked = "";
  EXPECT_EQ(plan_prune(index_of({file("a-1"), file("a-2"), file("a-3+cpu"), file("a-3+xpu"), yanked}), 2),
            Strings{"a-1-py3-none-any.whl"});
}

TEST(Prune, SparesOnlyThePinnedPlatform) {
  const Projects projects =
      index_of({file("p-1-cp312-cp312-win32", {"q==1"}), file("q-1-cp312-cp312-win32"), file("q-1-cp311-cp311-win32"),
                file("q-2-cp312-cp312-win32"), file("q-2-cp311-cp311-win32")});
  EXPECT_EQ(plan_prune(projects, 1), Strings{"q-1-cp311-cp311-win32.whl"});
}

TEST(Prune, SparesTheNewestForAPythonThatRequiresPythonDrops) {
  Files files = {file("a-1"), file("a-2"), file("a-3"), file("a-4")};
  files[0].requires_python = files[1].requires_python = ">=3.9";
  files[2].requires_python = files[3].requires_python = ">=3.10";
  EXPECT_EQ(plan_prune(index_of(files), 1), (Strings{"a-1-py3-none-any.whl", "a-3-py3-none-any.whl"}));
}

TEST(Prune, SparesAWheelThatAdmitsOnlySomePatchLevels) {
  Files files = {file("q-1-cp311-none-any"), file("q-2-cp312-none-any")};
  for (const char* bounds : {">=3.11.2,<3.11.9", "==3.11.4", ">3.11.2,<=3.11.5,!=3.11.3"}) {
    files[0].requires_python = bounds;
    EXPECT_EQ(plan_prune(index_of(files), 1), Strings{}) << bounds;
  }
}

TEST(Prune, CountsTheBuildsOfCommitsInTheOrderOfPublishing) {
  Files files = {file("t-3+xpu.gitffff"), file("t-3+cuda.gitffff"), file("t-3+xpu.git9999"), file("t-3+xpu.git1111")};
  for (size_t i = 0; i < files.size(); ++i) files[i].listings = {i + 1};
  files.push_back(file("user-1", {"t==3"}));
  EXPECT_EQ(plan_prune(index_of(files), 2), Strings{"t-3+xpu.gitffff-py3-none-any.whl"});
  files.push_back(file("old-1", {"t==3+xpu.gitffff"}));
  EXPECT_EQ(plan_prune(index_of(files), 1), Strings{"t-3+xpu.git9999-py3-none-any.whl"});
  files[3].yanked = "";
  EXPECT_EQ(plan_prune(index_of(files), 1), Strings{});
}

TEST(Prune, SparesASetThatOnlyOlderVersionsMakeUp) {
  const Files files = {file("p-1", {"a", "b"}), file("a-1", {"c<2"}), file("a-2", {"c<2"}), file("a-3", {"c>=3"}),
                       file("b-1", {"c<3"}),    file("c-0"),          file("c-1"),          file("c-3")};
  EXPECT_EQ(plan_prune(index_of(files), 1), (Strings{"a-1-py3-none-any.whl", "c-0-py3-none-any.whl"}));
}

TEST(Prune, SparesWhatOnePatchLevelOrCLibraryNeeds) {
  EXPECT_EQ(
      plan_prune(
          index_of({file("p-1", {"q<2; python_full_version == '3.11.4'", "q>=2; python_full_version != '3.11.4'"}),
                    file("q-0"), file("q-1"), file("q-2")}),
          1),
      Strings{"q-0-py3-none-any.whl"});
  const auto q = [](const std::string& version, const std::string& glibc) {
    return file("q-" + version + "-cp312-cp312-manylinux_2_" + glibc + "_x86_64");
  };
  EXPECT_EQ(plan_prune(index_of({file("p-1", {"q<4"}), q("1", "17"), q("2", "17"), q("3", "28"), q("4", "17")}), 1),
            Strings{q("1", "17").name});
}

TEST(Prune, SparesAMatchForAWheelThatAlsoNeedsAnotherIndex) {
  EXPECT_EQ(plan_prune(
                index_of({file("p-1", {"q>=9", "r==1.*"}), file("q-1"), file("r-1.0"), file("r-1.1"), file("r-2")}), 1),
            Strings{"r-1.0-py3-none-any.whl"});
}

TEST(Prune, SparesTheLastVersionThatNeedsNoOtherIndex) {
  EXPECT_EQ(plan_prune(index_of({file("p-1"), file("p-2"), file("p-3", {"numpy"}), file("p-4", {"numpy"})}), 1),
            (Strings{"p-1-py3-none-any.whl", "p-3-py3-none-any.whl"}));
}

TEST(Prune, ADeadEndDoesNotTryEveryVersionOfUnrelatedProjects) {
  Files files = {file("p-1", {"a", "b", "c", "d", "z==9"}), file("z-1")};
  for (const std::string project : {"a", "b", "c", "d"}) {
    for (int version = 1; version <= 20; ++version)
      files.push_back(file(project + "-" + std::to_string(version), {"z"}));
  }
  EXPECT_EQ(plan_prune(index_of(files), 1).size(), 4 * 19);
}

TEST(Prune, ASearchThatIsGivenUpLosesNothing) {
  // Nine projects that each need a different version of their own of eight: no set exists, but that takes long to see.
  Files files;
  Strings all;
  for (char project = 'a'; project <= 'i'; ++project) {
    all.emplace_back(1, project);
    for (int version = 1; version <= 8; ++version) {
      Strings others;
      for (char other = 'a'; other < project; ++other) others.push_back(other + ("!=" + std::to_string(version)));
      files.push_back(file(all.back() + "-" + std::to_string(version) + "-cp312-cp312-win32", others));
    }
  }
  EXPECT_EQ(plan_prune(index_of(files), 1), Strings{});
}

TEST(Prune, NeverStrandsAPinOrATag) {
  std::mt19937 random(3);
  const Strings tags = {"cp311-cp311-win32", "cp312-cp312-win32", "cp311-abi3-win32", "cp312-cp312-linux_i686",
                        "py3-none-any"};
  size_t pruned = 0;
  for (int round = 0; round < 12; ++round) {
    Projects projects;
    for (int i = 0; i < 60; ++i) {
      const char project = static_cast<char>('a' + random() % 3);
      const std::string pin = std::string(1, static_cast<char>(project + 1)) + "==" + std::to_string(random() % 6);
      const IndexFile next = file(
          std::string(1, project) + "-" + std::to_string(random() % 6) + "-" + tags[random() % tags.size()], {pin});
      if (find_file(projects[next.wheel.project()], next.name) == nullptr)
        insert_file(projects[next.wheel.project()], next);
    }
    const auto covered = [&] {
      std::set<std::string> found;
      for (const auto& [name, files] : projects) {
        for (const IndexFile& each : files) {
          if (each.is_listed()) found.insert(name + each.wheel.tag_set());
        }
      }
      return found;
    };
    const std::set<std::string> resolved = resolving_files(projects);
    const std::set<std::string> tags_before = covered();
    for (const std::string& name : plan_prune(projects, 1 + random() % 2)) {
      find_file(projects[name.substr(0, 1)], name)->listings.push_back(2);
      ++pruned;
    }
    EXPECT_EQ(covered(), tags_before);
    EXPECT_THAT(drop_unresolved(projects, resolved), testing::IsEmpty());
  }
  EXPECT_GT(pruned, 80);
}

TEST(Addition, ASkippedSetPublishesNothing) {
  IndexFile other = file("q-1");
  other.sha256 = "other";
  const Projects projects = index_of({file("q-1")});
  const PublishResult plan = plan_addition(lookup_in(projects), {file("p-1"), other}, {}, {OnExisting::skip_set});
  EXPECT_EQ(plan.count(Outcome::Status::skipped), 2);
}

TEST(IndexState, LastGreenWaitsForTheSlowestCellAndHeedsRollbacks) {
  IndexState state;
  const auto add = [&](const char* lock, const char* cell, uint64_t back_to = 0) {
    state.log.push_back({.serial = state.serial() + 1, .lock = lock, .cell = cell, .back_to = back_to});
  };
  EXPECT_EQ(state.last_green({"x"}), nullptr);
  add("a", "x");
  add("a", "y");
  add("b", "x");
  add("", "");
  EXPECT_EQ(state.last_green({"x"})->lock, "b");
  EXPECT_EQ(state.last_green({"x", "y", "new"})->lock, "a");
  EXPECT_EQ(state.last_green({"new"})->lock, "b");
  add("", "", 2);
  EXPECT_EQ(state.last_green({"x"})->lock, "a");
  add("", "", 3);
  EXPECT_EQ(parse_state(format_state(state), "state").last_green({"x"})->lock, "b");
}

TEST(IndexState, TheLogNeverForgetsTheLastGreenLockOfACell) {
  IndexState state;
  const auto add = [&](const char* lock, const char* cell, uint64_t back_to = 0) {
    state.record({.serial = state.serial() + 1, .lock = lock, .cell = cell, .back_to = back_to}, 4);
  };
  add("a", "broken");
  add("b", "broken");
  add("", "", 1);
  for (int night = 0; night < 10; ++night) add("c", "healthy");
  EXPECT_EQ(state.log.size(), 4);
  EXPECT_EQ(state.serial(), 13);
  EXPECT_EQ(state.last_green({"broken", "healthy"})->lock, "a");
}

TEST(IndexState, NamesCannotLeaveTheIndex) {
  for (const char* shard : {"../a.1.0.json", "a/b.1.0.json", "a.1./.json", ""}) {
    const std::string text =
        R"({"format":1,"log":[],"waves":[],"projects":[{"listed":true,"shard":")" + std::string(shard) + "\"}]}";
    EXPECT_THAT(test::error_of([&] { parse_state(text, "state"); }), testing::HasSubstr("invalid shard name"));
  }
}

TEST(Shard, RoundTripsAndRefusesEveryPrefix) {
  IndexFile gone = file("a-1");
  gone.listings = {1, 2};
  gone.deleted = true;
  IndexFile yanked = file("a-2+x", {"b[c]==1; os_name == 'nt'"});
  yanked.yanked = "";
  const std::string text = format_files({gone, yanked, file("a-3", {"b[c]==1; os_name == 'nt'"})});
  const Files read = parse_files(text, "shard");
  EXPECT_EQ(format_files(read), text);
  EXPECT_TRUE(read[0].deleted && read[0].was_listed_at(1) && read[1].yanked);
  EXPECT_EQ(read[1].requirements, read[2].requirements);
  for (size_t size = 0; size < text.size(); ++size) EXPECT_THROW(parse_files(text.substr(0, size), "shard"), Error);
}

}  // namespace wheelyard::publish
