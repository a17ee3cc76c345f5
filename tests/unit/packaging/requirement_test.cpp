#include "packaging/requirement.hpp"

#include <gmock/gmock.h>

#include <random>

#include "packaging/name.hpp"
#include "support/errors.hpp"

namespace wheelyard::packaging {
namespace {

std::optional<bool> holds_for(const char* marker, const char* tag) {
  return Marker::parse(marker).evaluate(marker_environment(Tag::parse_set(tag).at(0)));
}

std::string pinned(const char* text) {
  Metadata metadata = Metadata::parse(text);
  pin_requirement(metadata, "my-lib", Version::parse("2.0+cpu"));
  return metadata.to_string();
}

}  // namespace

TEST(Name, Forms) {
  EXPECT_EQ(normalize_name("Foo_.-Bar.baz"), "foo-bar-baz");
  EXPECT_EQ(escape_name("Foo--Bar"), "foo_bar");
  for (const char* name : {"", "-a", "a.", "a b", "../a", "\xc3\xa9"}) EXPECT_FALSE(is_valid_name(name)) << name;
}

TEST(Requirement, ParsesAndPrints) {
  EXPECT_EQ(Requirement::parse(" A.b [x , y] ( >=1 , <2 ) ;os.name=='nt' and(extra=='A_b' or 'x'in sys_platform)")
                .to_string(),
            R"(A.b[x,y]>=1,<2; os_name == "nt" and (extra == "a-b" or "x" in sys_platform))");
  const Requirement direct = Requirement::parse("a @ https://h/p;v=1 ; os_name == 'nt'");
  EXPECT_EQ(direct.url, "https://h/p;v=1");
  EXPECT_EQ(direct.to_string(), R"(a @ https://h/p;v=1 ; os_name == "nt")");
  for (const char* text :
       {"", "a b", "a[", "a[x,]", "a(>1", "a,", "a @", "a;", "a; nope == '1'", "a; os_name", "a>1\nb"}) {
    EXPECT_THROW(Requirement::parse(text), Error) << text;
  }
}

TEST(Marker, ATagSettlesOnlyWhatItNames) {
  EXPECT_EQ(holds_for("python_version > '3.9' and platform_machine == 'aarch64'", "cp312-cp312-manylinux_2_28_aarch64"),
            true);
  EXPECT_EQ(holds_for("platform_system == 'Linux'", "cp312-cp312-win_amd64"), false);
  EXPECT_EQ(holds_for("python_version < '3.10'", "cp39-abi3-win_amd64"), std::nullopt);
  EXPECT_EQ(holds_for("sys_platform == 'linux' and extra == 'x'", "py3-none-any"), false);
  EXPECT_EQ(holds_for("sys_platform == 'linux' or extra == 'x'", "py3-none-any"), std::nullopt);
  EXPECT_EQ(holds_for("python_full_version >= '3.11.4'", "cp312-cp312-any"), true);
  EXPECT_EQ(holds_for("python_full_version >= '3.11.4'", "cp311-cp311-any"), std::nullopt);
  EXPECT_EQ(holds_for("python_full_version == '3.11.4'", "cp311-cp311-any"), std::nullopt);
}

TEST(Marker, NestingIsBoundedAndLengthIsNot) {
  EXPECT_THAT(test::error_of([] { Marker::parse(std::string(100'000, '(')); }), testing::HasSubstr("nested"));
  std::string chain = "os_name == 'nt'";
  for (int i = 0; i < 20'000; ++i) chain += " or os_name == 'x'";
  EXPECT_EQ(Marker::parse(chain).evaluate({{"os_name", "posix"}}), false);
}

TEST(Requirement, WhatParsesPrintsAsItParses) {
  const char* pieces[] = {
      " ",   "[x]", ">=1", "===z", "==2.*", ",", "(", ")", "; os_name=='\"'", " and extra=='A_b'", " or '1' in os_name",
      "@ u", "-",   "b",   ";"};
  std::mt19937 random(7);
  int parsed = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string text = "a";
    for (unsigned n = random() % 6; n > 0; --n) text += pieces[random() % std::size(pieces)];
    std::string printed;
    if (test::error_of([&] { printed = Requirement::parse(text).to_string(); }) != "(no error)") continue;
    ++parsed;
    EXPECT_EQ(Requirement::parse(printed).to_string(), printed) << text;
  }
  EXPECT_GT(parsed, 1000);
}

TEST(Pin, ReplacesInPlaceAndKeepsMarkersAndExtras) {
  EXPECT_EQ(pinned("Requires-Dist: My_Lib[gpu] (>=1) ; os_name=='nt'\nRequires-Dist: legacy>=1.*\n\nbody"),
            "Requires-Dist: My_Lib[gpu]==2.0+cpu; os_name == \"nt\"\nRequires-Dist: legacy>=1.*\n\nbody");
  EXPECT_EQ(pinned("Requires-Dist: my-lib @ https://h/x.whl\n"), "Requires-Dist: my-lib==2.0+cpu\n");
}

TEST(Pin, AddsWhatOnlyAnExtraOrNothingRequires) {
  EXPECT_EQ(pinned("Name: a\r\n\r\nbody"), "Name: a\r\nRequires-Dist: my-lib==2.0+cpu\r\n\r\nbody");
  EXPECT_EQ(pinned("Requires-Dist: my-lib; extra == 'x'\n"),
            "Requires-Dist: my-lib==2.0+cpu; extra == \"x\"\nRequires-Dist: my-lib==2.0+cpu\n");
}

}  // namespace wheelyard::packaging
