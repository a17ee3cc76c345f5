#include "stack/source_spec.hpp"
#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {
namespace {

const std::string pinned_triton = R"(
[package.triton]
git = "https://example.org/intel/triton"
ref = "main"
pin = "pins/triton.txt"
rename = "triton-xpu"
patches = ["fix.patch"]
source-index = "https://example.org/nightly/{abi}"
prerelease = true
)";

Source triton_from(const std::string& spec) {
  return first_cell(pinned_triton, with_sources({"triton=" + spec})).at("triton").source;
}

}  // namespace

TEST(Source, RefIsTheDefaultAndPinnedPicksThePin) {
  const Source plain = first_cell(pinned_triton).at("triton").source;
  EXPECT_EQ(plain.ref, "main");
  EXPECT_TRUE(plain.pin.empty());
  EXPECT_THAT(plain.patches, ElementsAre("/project/fix.patch"));
  const Source pinned = triton_from("pinned");
  EXPECT_EQ(pinned.ref, "");
  EXPECT_EQ(pinned.pin.path, "/project/pins/triton.txt");
  EXPECT_EQ(pinned.request, "git https://example.org/intel/triton pinned by pins/triton.txt");
}

TEST(Source, EachFormOfTheFlag) {
  const std::vector<std::pair<std::string, std::string>> requests = {
      {"release/3.2", "git https://example.org/intel/triton@release/3.2"},
      {"refs/pull/7/head", "git https://example.org/intel/triton@refs/pull/7/head"},
      {"me/triton@fix/a", "git https://example.org/me/triton@fix/a"},
      {"https://other.example/t.git@v1", "git https://other.example/t.git@v1"},
      {"https://user:token@other.example/t", "git https://other.example/t@HEAD"},
      {"ssh://git@other.example/t@v1", "git ssh://git@other.example/t@v1"},
      {"git@other.example:me/t.git@v1", "git git@other.example:me/t.git@v1"},
      {"git@other.example:me/t.git", "git git@other.example:me/t.git@HEAD"},
      {"../clone@v1", "git ../clone@v1"},
      {"../checkout", "path ../checkout"},
      {"dist/t-1.tar.gz", "sdist dist/t-1.tar.gz"},
      {"dist/t-1-py3-none-any.whl", "wheel dist/t-1-py3-none-any.whl"},
      {"wheel", "wheel triton-xpu or its pre-release from https://example.org/nightly/cp312"},
      {"wheel:triton==3.2", "wheel triton==3.2 or its pre-release from https://example.org/nightly/cp312"},
  };
  for (const auto& [spec, request] : requests) EXPECT_EQ(triton_from(spec).request, request);
  EXPECT_EQ(triton_from("../checkout").location, "/checkout");
  EXPECT_EQ(triton_from("../clone@v1").location, "/clone");
}

TEST(Source, AWheelKeepsItsRepositoryForPins) {
  const Source source = triton_from("wheel");
  EXPECT_EQ(source.repository, "https://example.org/intel/triton");
  EXPECT_TRUE(source.ref.empty() && source.pin.empty() && source.patches.empty() && !source.local);
}

TEST(Source, AnOverrideReplacesTheKind) {
  const std::string text = pinned_triton + "[[override]]\nwheel = 'triton>=3'";
  EXPECT_EQ(first_cell(text).at("triton").source.kind, Source::Kind::wheel);
  EXPECT_EQ(first_cell(text, with_sources({"triton=v2"})).at("triton").source.request,
            "git https://example.org/intel/triton@v2");
}

TEST(Source, BadFlags) {
  EXPECT_THAT(fault_in(one_package, with_sources({"a=main"})), HasSubstr("--source a=main: the package has no `git`"));
  EXPECT_THAT(fault_in(one_package, with_sources({"a=pinned"})), HasSubstr("has no pin"));
  EXPECT_THAT(fault_in(one_package, with_sources({"a=me/x@y"})), HasSubstr("which repository"));
  EXPECT_THAT(fault_in(one_package, with_sources({"a=wheel:"})), HasSubstr("empty"));
  EXPECT_THAT(fault_in(one_package, with_sources({"a"})), HasSubstr("NAME=SPEC"));
  EXPECT_THAT(fault_in(one_package, with_sources({"aa=x"})), HasSubstr("did you mean 'a'?"));
}

TEST(Source, PathsOfTheFlagAreRebasedOnTheStackFile) {
  const auto rebased = [](const char* choice) { return rebase_source_choice(choice, "/repo", "/repo/ci"); };
  EXPECT_EQ(rebased("a=./src"), "a=./../src");
  EXPECT_EQ(rebased("a=./ci/x@main"), "a=./x@main");
  EXPECT_EQ(rebased("a=wheel:ci/a.whl"), "a=wheel:./a.whl");
  EXPECT_EQ(rebased("a=/opt/x"), "a=/opt/x");
  EXPECT_EQ(rebased("a=release/1"), "a=release/1");
}

}  // namespace wheelyard::stack
