#include "publish/pins.hpp"

#include <gmock/gmock.h>

#include "index_fixture.hpp"
#include "publish/dependency_levels.hpp"

namespace wheelyard::publish {
namespace {

using fixture::file;
using testing::HasSubstr;

std::string fault(const IndexFile& root, const Files& others) {
  const Projects projects = fixture::index_of(others);
  return unresolved_pin(root, lookup_in(projects)).value_or("");
}

}  // namespace

TEST(Pins, TagsMustShareAnEnvironment) {
  const std::tuple<std::string, std::string, bool> cases[] = {
      {"cp312-cp312-manylinux_2_28_x86_64", "cp312-cp312-manylinux2014_x86_64", true},
      {"cp312-cp312-manylinux_2_28_x86_64", "cp312-cp312-linux_x86_64", true},
      {"cp312-cp312-manylinux_2_28_x86_64", "cp312-cp312-musllinux_1_2_x86_64", false},
      {"cp312-cp312-manylinux_2_28_x86_64", "cp312-cp312-manylinux_2_28_aarch64", false},
      {"cp312-cp312-win_amd64", "cp39-abi3-win_amd64", true},
      {"cp39-cp39-win_amd64", "cp310-abi3-win_amd64", false},
      {"cp313-cp313t-win_amd64", "cp39-abi3-win_amd64", false},
      {"cp313-cp313t-win_amd64", "cp313-cp313-win_amd64", false},
      {"cp313-cp313t-win_amd64", "py2.py3-none-any", true},
      {"cp39-abi3-win_amd64", "cp312-cp312-win_amd64", true},
      {"py2.py3-none-any", "cp312-cp312-musllinux_1_2_aarch64", true},
      {"cp312-cp312-macosx_11_0_arm64", "cp312-cp312-macosx_10_9_universal2", true},
      {"cp312-cp312-macosx_10_9_universal2", "cp312-cp312-macosx_11_0_arm64", false},
      {"cp315-cp315t-win_amd64", "cp315-abi3.abi3t-win_amd64", true},
      {"cp315-cp315-win_amd64", "cp315-abi3t-win_amd64", false},
      {"cp312-cp312-win_amd64", "cp311-none-win_amd64", false},
      {"cp36-abi3-win_amd64", "cp37-cp37m-win_amd64", true},
      {"cp27-cp27mu-linux_x86_64", "py2.py3-none-any", true},
      {"pp311-pypy311_pp73-win_amd64", "py3-none-any", true},
      {"pp311-pypy311_pp73-win_amd64", "cp39-abi3-win_amd64", false}};
  for (const auto& [pinner, pinned, resolves] : cases) {
    EXPECT_EQ(fault(file("p-1-" + pinner, {"q==1"}), {file("q-1-" + pinned)}).empty(), resolves)
        << pinner << " " << pinned;
  }
}

TEST(Pins, LocalLabelsAndRequiresPython) {
  EXPECT_EQ(fault(file("p-1", {"q==1"}), {file("q-1.0+cpu")}), "");
  EXPECT_THAT(fault(file("p-1", {"q==1+xpu"}), {file("q-1+cpu")}), HasSubstr("no such version"));
  IndexFile modern = file("q-1");
  modern.requires_python = ">=3.12";
  EXPECT_THAT(fault(file("p-1-cp311-cp311-win32", {"q==1"}), {modern}), HasSubstr("no wheel for cp311"));
}

TEST(Pins, MarkersAndExtrasDecideWhatApplies) {
  const Files index = {file("q-1"), file("q-2", {"r==9; extra == 'gpu'"}), file("r-1")};
  EXPECT_EQ(fault(file("p-1-cp312-cp312-win32", {"q==9; sys_platform == 'linux'", "q==8; extra == 'x'"}), index), "");
  EXPECT_THAT(fault(file("p-1", {"q==9; sys_platform == 'linux'"}), index), HasSubstr("q==9"));
  EXPECT_EQ(fault(file("p-1", {"q==1; python_version < '3.11'", "q==2; python_version >= '3.11'"}), index), "");
  EXPECT_THAT(fault(file("p-1", {"q[GPU]==2"}), index), HasSubstr("r==9"));
}

TEST(Pins, AreFollowedThroughOtherWheels) {
  EXPECT_THAT(fault(file("p-1-cp312-cp312-win32", {"q==1"}), {file("q-1", {"r==1"}), file("r-1-cp311-cp311-win32")}),
              HasSubstr("q-1-py3-none-any.whl requires r==1"));
  const Files diamond = {file("q-1", {"r==1"}), file("r-1"), file("r-2")};
  EXPECT_THAT(fault(file("p-1", {"q==1", "r==2"}), diamond), HasSubstr("the pins lead to"));
  EXPECT_THAT(fault(file("p-1", {"r>=2", "q==1"}), diamond), HasSubstr("r>=2"));
  EXPECT_EQ(fault(file("p-1", {"q==1", "r==1+a"}),
                  {file("q-1+a", {"r==1+a"}), file("q-1+b", {"r==1+b"}), file("r-1+a"), file("r-1+b")}),
            "");
  EXPECT_EQ(fault(file("p-1", {"q==1"}), {file("p-1", {"q==1"}), file("q-1", {"p==1"})}), "");
}

TEST(DependencyOrder, BreaksCyclesAtUnpinnedRequirements) {
  using Levels = std::vector<Strings>;
  EXPECT_EQ(dependency_levels({{"a", {{"b"}, {"elsewhere"}}}, {"b", {{}, {"c"}}}, {"c", {}}}),
            (Levels{{"c"}, {"b"}, {"a"}}));
  EXPECT_EQ(dependency_levels({{"a", {{"b"}}}, {"b", {{}, {"a"}}}}), (Levels{{"b"}, {"a"}}));
  EXPECT_EQ(dependency_levels({{"a", {{"b"}}}, {"b", {{"c"}}}, {"c", {{"b"}}}}), (Levels{{"b", "c"}, {"a"}}));
}

}  // namespace wheelyard::publish
