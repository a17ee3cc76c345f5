#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {
namespace {

Strings ids_of(const std::vector<Cell>& cells) {
  Strings ids;
  for (const Cell& cell : cells) ids.push_back(cell.id);
  return ids;
}

}  // namespace

TEST(Cell, IdsAreCibuildwheels) {
  EXPECT_EQ(make_cell("3.12", "manylinux_x86_64").id, "cp312-manylinux_x86_64");
  EXPECT_EQ(make_cell("3.14t", "musllinux_aarch64", "rocm7.2").id, "cp314t-musllinux_aarch64-rocm7.2");
  EXPECT_EQ(make_cell("pypy3.11", "macosx_arm64").id, "pp311-macosx_arm64");
  EXPECT_EQ(make_cell("3.9", "win32").arch, "x86");
  EXPECT_EQ(make_cell("3.9", "manylinux_x86_64").arch, "x86_64");
  EXPECT_EQ(make_cell("3.9", "win_amd64").system, System::windows);
}

TEST(Cell, RefusesWhatNoIdNames) {
  for (const char* python : {"", "3", "3.", "2.7", "3.12.1", "cp312", "3.012", "3.t", "pypy", "pypy3.11t"}) {
    EXPECT_THAT(test::error_of([&] { make_cell(python, "win32"); }), HasSubstr("does not name a Python")) << python;
  }
  EXPECT_THAT(test::error_of([] { make_cell("3.12", "linux_x86_64"); }), HasSubstr("'manylinux_x86_64'"));
  EXPECT_THAT(test::error_of([] { make_cell("3.12", "manylinux_2_28_x86_64"); }), HasSubstr("repair.plat"));
}

TEST(Selector, MatchesWithOrWithoutTheVariant) {
  const Cell cell = make_cell("3.12", "manylinux_x86_64", "xpu");
  for (const char* pattern : {"*_x86_64", "*-xpu", "cp3{11,12}-*", "cp3{9..13}-*", "nothing *-x?u", "cp3{11, 12}-*"}) {
    EXPECT_TRUE(Selector({pattern}).matches(cell)) << pattern;
  }
  for (const char* pattern : {"cp312", "*-cpu", "cp3{10,11}-*", "cp312t-*"}) {
    EXPECT_FALSE(Selector({pattern}).matches(cell)) << pattern;
  }
  EXPECT_TRUE(Selector().matches(cell));
}

TEST(Selector, ExpandsBracesAsAShellDoes) {
  EXPECT_THAT(Selector({"a{b,c{d,e}}f"}).patterns(), ElementsAre("abf", "acdf", "acef"));
  EXPECT_THAT(Selector({"{a,b}{,t}"}).patterns(), ElementsAre("a", "at", "b", "bt"));
  EXPECT_THAT(Selector({"{a} {b,c {3..1}"}).patterns(), ElementsAre("{a}", "{b,c", "{3..1}"));
  EXPECT_THAT(test::error_of([] { Selector({"{1..99}{1..99}{1..99}"}); }), HasSubstr("too many"));
}

TEST(Matrix, IsTheProductLessExclusions) {
  const Stack stack = stack_of(R"(
[matrix]
platform = ["manylinux_x86_64", "manylinux_aarch64"]
python = "3.12"
variant = ["cpu", "xpu"]
exclude = ["*_aarch64-xpu"]
)" + one_package);
  EXPECT_THAT(ids_of(stack.cells),
              ElementsAre("cp312-manylinux_x86_64-cpu", "cp312-manylinux_x86_64-xpu", "cp312-manylinux_aarch64-cpu"));
  EXPECT_THAT(ids_of(stack.select({"*-xpu", "*_aarch64"})),
              ElementsAre("cp312-manylinux_x86_64-xpu", "cp312-manylinux_aarch64-cpu"));
  EXPECT_THAT(test::error_of([&] { stack.select({"*-xpu", "cp312-manylinux_x86_64-xpv"}); }),
              AllOf(HasSubstr("matches no cell"), HasSubstr("'cp312-manylinux_x86_64-xpu'")));
  EXPECT_THAT(test::error_of([&] { stack.select({""}); }), HasSubstr("matches no cell"));
}

TEST(Matrix, DefaultsToThisMachine) {
  const Stack stack = parse_stack("format = 1\n" + one_package, "w.toml");
  ASSERT_EQ(stack.cells.size(), 1U);
  EXPECT_EQ(stack.cells[0].platform, host_platform());
  EXPECT_EQ(stack.cells[0].python, stack.choices.python);
  EXPECT_TRUE(stack.choices.python.starts_with("3."));
}

TEST(Matrix, WarnsOfSelectorsThatMatchNothing) {
  const Stack stack = stack_of(R"(
matrix = { python = ["3.12"], variant = ["cpu"] }
override = [{ select = "*-gpu", dated = false }, { select = "*-win_*", python = ["3.1"] }]
)" + one_package);
  EXPECT_THAT(stack.warnings, ElementsAre(HasSubstr("w.toml:3: '*-gpu' matches no cell"),
                                          HasSubstr("Python 3.1 is not in matrix.python")));
}

TEST(Matrix, WarnsOfAnImageThatNoStepUses) {
  const std::string images =
      "image.builder.dockerfile = 'D'\nimage.test-a2.dockerfile = 'D'\ntest.image = 'test-{variant}'\n";
  EXPECT_THAT(stack_of(images + "build.image = 'buidler'\n" + one_package).warnings,
              ElementsAre(HasSubstr("w.toml:2: no step uses the image 'builder'")));
}

}  // namespace wheelyard::stack
