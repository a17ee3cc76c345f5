#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {
namespace {

// The layers stand in the reverse of the order in which they apply.
const std::string layered = R"(
matrix = { platform = "manylinux_x86_64", variant = ["xpu", "cpu"] }
[[override]]
select = "*-xpu"
env = { D = "override", E = "override", F = "override" }
[[override]]
package = "a"
env = { E = "second", F = "second" }
[[override]]
channel = "nightly"
env = { A = "nightly" }
[package.a]
path = "."
env = { C = "package", D = "package" }
provided = ["liba.so"]
[package.b]
path = "b/"
[variant.xpu]
env = { B = "variant", C = "variant" }
provided = ["libze.so"]
[env]
A = "top"
B = "top"
)";

std::string env_of(const Step& step) {
  std::string all;
  for (const auto& [name, value] : step.env) all += name + "=" + value.written() + " ";
  return all;
}

}  // namespace

TEST(Resolve, LaterLayersWin) {
  const Stack stack = stack_of(layered, with_sets({"env.F=set"}));
  const ResolvedCell xpu = stack.resolve(stack.cells[0]);
  EXPECT_EQ(env_of(xpu.at("a").build), "A=top B=variant C=package D=override E=second F=set ");
  EXPECT_EQ(env_of(xpu.at("b").tests[0]), "A=top B=variant C=variant D=override E=override F=set ");
  EXPECT_EQ(env_of(stack.resolve(stack.cells[1]).at("b").build), "A=top B=top F=set ");
  EXPECT_THAT(xpu.at("a").provided, ElementsAre("liba.so"));
  EXPECT_THAT(xpu.at("b").provided, ElementsAre("libze.so"));
  EXPECT_EQ(first_cell(layered, {.channel = "nightly"}).at("b").build.env.at("A").written(), "nightly");
}

TEST(Resolve, Defaults) {
  const Settings a = first_cell(one_package).at("a");
  EXPECT_EQ(a.source.location, "/project");
  EXPECT_TRUE(a.source.local && a.is_built() && a.publish && a.repair.enabled && a.check.enabled);
  EXPECT_EQ(a.build.image, "");
  ASSERT_EQ(a.tests.size(), 1U);
  EXPECT_EQ(a.tests[0].name, "");
  EXPECT_FALSE(first_cell("[package.a]\nwheel = 'a'").at("a").publish);
  EXPECT_TRUE(first_cell("[package.a]\nwheel = 'a'\npublish = true").at("a").publish);
  EXPECT_EQ(first_cell(one_package + "build.command = 'make'").at("a").build.output.written(), "{out}/*.whl");
  EXPECT_TRUE(first_cell(one_package + "test.enabled = false").at("a").tests.empty());
}

TEST(Resolve, NamedTestsStartFromTestAndTheBuild) {
  const Settings a = first_cell(R"(
activate = ["sdk.sh"]
build = { image = "builder:{abi}", runner = "big", timeout = "1h30m", mounts = ["data:/data:ro", "/dev/x"] }
tests.old = { image = "old", env = { CHIP = "1" }, activate = [] }
tests.new = { runner = ["npu", "{arch}"] }
tests.off = { enabled = false }
matrix.platform = "manylinux_aarch64"
[package.a]
path = "."
test = { command = "pytest", env = { CHIP = "0", LOG = "1" } }
)")
                         .at("a");
  ASSERT_EQ(a.tests.size(), 2U);
  EXPECT_EQ(a.tests[0].image, "old");
  EXPECT_EQ(env_of(a.tests[0]), "CHIP=1 LOG=1 ");
  EXPECT_TRUE(a.tests[0].activate.empty());
  EXPECT_THAT(a.tests[0].runner, ElementsAre("big"));
  EXPECT_EQ(a.tests[1].image, "builder:cp312");
  EXPECT_EQ(a.tests[1].command.written(), "pytest");
  EXPECT_THAT(a.tests[1].activate, ElementsAre(Template("sdk.sh")));
  EXPECT_THAT(a.tests[1].runner, ElementsAre("npu", "aarch64"));
  EXPECT_EQ(a.build.timeout, 5400U);
  EXPECT_EQ(a.tests[1].timeout, 0U);
  EXPECT_EQ(a.build.mounts[0].host + ">" + a.build.mounts[0].target, "/project/data>/data");
  EXPECT_TRUE(a.build.mounts[0].read_only);
  EXPECT_EQ(a.build.mounts[1].target, "/dev/x");
}

TEST(Resolve, ADeclaredImageIsFilledInPerCell) {
  const Settings a = first_cell(R"(
matrix = { platform = "manylinux_aarch64", variant = "a3" }
image.Builder = { dockerfile = "docker/{variant}/Dockerfile", args = { ARCH = "{arch}" } }
build.image = "Builder"
test.image = ""
)" + one_package)
                         .at("a");
  EXPECT_EQ(a.build.recipe, (Image{"Builder",
                                   "/project/docker/a3/Dockerfile",
                                   "/project/docker/a3",
                                   {{"ARCH", "aarch64"}},
                                   "wheelyard/builder"}));
  EXPECT_FALSE(a.tests[0].recipe);
}

TEST(Resolve, PlatGetsTheCellsArchitecture) {
  const auto plat = [](const std::string& platform, const std::string& written) {
    return first_cell("matrix.platform = '" + platform + "'\nrepair.plat = '" + written + "'\n" + one_package)
        .at("a")
        .repair.plat;
  };
  EXPECT_EQ(plat("manylinux_aarch64", "manylinux_2_28"), "manylinux_2_28_aarch64");
  EXPECT_EQ(plat("manylinux_x86_64", "manylinux2014_{arch}"), "manylinux2014_x86_64");
  EXPECT_EQ(plat("manylinux_x86_64", "linux"), "linux_x86_64");
  EXPECT_EQ(plat("musllinux_x86_64", "manylinux_2_28"), "");
  EXPECT_EQ(plat("win_amd64", "manylinux_2_28"), "");
  EXPECT_THAT(test::error_of([&] { plat("manylinux_aarch64", "manylinux_2_28_x86_64"); }),
              HasSubstr("not for aarch64"));
}

TEST(Resolve, PackagesCanBeLeftOutOfACell) {
  const Stack stack = stack_of(R"(
matrix.python = ["3.11", "3.12"]
package.a = { path = ".", python = ["3.12"] }
package.b = { path = "." }
override = [{ select = "cp312-*", package = "b", enabled = false }]
)");
  EXPECT_EQ(stack.resolve(stack.cells[0]).find("a"), nullptr);
  EXPECT_NE(stack.resolve(stack.cells[0]).find("b"), nullptr);
  EXPECT_NE(stack.resolve(stack.cells[1]).find("a"), nullptr);
  EXPECT_EQ(stack.resolve(stack.cells[1]).find("b"), nullptr);
}

TEST(SetFlag, TheKeysTypeSaysHowTheValueIsRead) {
  const Stack stack = stack_of(layered, with_sets({
                                            "matrix.python=3.10,3.13t",
                                            "matrix.variant=xpu",
                                            "package.a.version=1.10",
                                            "package.a.env.N=1",
                                            "variant.xpu.dated=false",
                                            "build.requires=numpy>=1,<3",
                                            R"(test.requires=["a", "b"])",
                                            R"(test.command="a b" # c)",
                                            R"(build.image="quoted")",
                                            "package.b.provided=",
                                            R"(tests.t.env={ X = "1" })",
                                            "publish=false",
                                            "publish.out.to=dist/{variant}",
                                            "cache.max-size=1.5 GiB",
                                        }));
  ASSERT_EQ(stack.cells.size(), 2U);
  EXPECT_EQ(stack.cells[0].id, "cp310-manylinux_x86_64-xpu");
  const ResolvedCell cell = stack.resolve(stack.cells[0]);
  const Settings& a = cell.at("a");
  EXPECT_EQ(a.versioning.version, "1.10");
  EXPECT_EQ(cell.at("b").versioning.version, "");
  EXPECT_EQ(a.build.env.at("N").written(), "1");
  EXPECT_FALSE(a.versioning.dated || a.publish);
  EXPECT_THAT(a.build.requirements, ElementsAre(Template("numpy>=1,<3")));
  EXPECT_THAT(a.tests[0].requirements, ElementsAre(Template("a"), Template("b")));
  EXPECT_EQ(a.tests[0].command.written(), "\"a b\" # c");
  EXPECT_EQ(a.tests[0].env.at("X").written(), "1");
  EXPECT_EQ(a.build.image, "quoted");
  EXPECT_TRUE(cell.at("b").provided.empty());
  EXPECT_EQ(stack.destination_of(stack.destinations.at(0), cell.cell), "/project/dist/xpu");
  EXPECT_EQ(stack.cache.max_size, 3ULL << 29);
}

TEST(SetFlag, ErrorsNameTheFlag) {
  const auto fault = [](const char* set) { return fault_in(layered, with_sets({set})); };
  EXPECT_THAT(fault("build.imgae=x"), AllOf(HasSubstr("--set build.imgae: unknown key"), HasSubstr("'image'")));
  EXPECT_THAT(fault("package.aa.ref=x"), HasSubstr("no package 'aa'"));
  EXPECT_THAT(fault("variant.xpv.dated=false"), HasSubstr("'xpu'"));
  EXPECT_THAT(fault("dated=perhaps"), HasSubstr("true or false"));
  EXPECT_THAT(fault("matrix.python=[3.10]"), HasSubstr("quote it: \"3.10\""));
  EXPECT_THAT(fault("dated"), HasSubstr("KEY=VALUE"));
  EXPECT_THAT(fault("override.select=x"), HasSubstr("cannot be set"));
}

TEST(Destination, DefaultsFollowTheChannelAndTheKind) {
  const std::string text = one_package + R"(
[publish.s3]
to = "s3://bucket/whl/{variant}"
[publish.conda]
to = "anaconda://owner/label"
)";
  const Stack stack = stack_of(text, {.channel = "nightly"});
  EXPECT_EQ(stack.destination_of(stack.destinations[0], stack.cells[0]), "s3://bucket/whl");
  EXPECT_EQ(stack.destinations[0].on_existing + " " + stack.destinations[0].kind, "skip wheel");
  EXPECT_EQ(stack.destinations[1].kind, "conda");
  EXPECT_EQ(stack_of(text).destinations[0].on_existing, "refuse");
}

TEST(Destination, Conditions) {
  const Conditions when{.channel = {"nightly"}, .branch = {"main", "release/*"}, .owner = {"PyTorch"}};
  EXPECT_EQ(when.unmet("nightly", {"push", "release/2.9", "", "pytorch"}), std::nullopt);
  EXPECT_EQ(when.unmet("dev", {"push", "main", "", "pytorch"}), "the channel is 'dev', not 'nightly'");
  EXPECT_EQ(when.unmet("nightly", {"push", "main", "", "fork"}), "the owner is 'fork', not 'pytorch'");
  EXPECT_TRUE(when.unmet("nightly", {"push", "", "v1", "pytorch"}));
  const Conditions either{.branch = {"main"}, .tag = {"v*"}};
  EXPECT_FALSE(either.unmet("dev", {.branch = "main"}));
  EXPECT_FALSE(either.unmet("dev", {.tag = "v1"}));
  EXPECT_TRUE(either.unmet("dev", {.tag = "x"}));
  EXPECT_TRUE((Conditions{.tag = {"*"}}.unmet("dev", {.branch = "main"})));
}

}  // namespace wheelyard::stack
