// Platform tags, their policies, and which tag a wheel deserves.

#include "audit/tags.hpp"

#include <gtest/gtest.h>

#include "audit/linux/verdict.hpp"
#include "audit/policy.hpp"
#include "support/fake_wheels.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

using namespace test;

TEST(PlatformTag, ReadsAliasesAndPartialTags) {
  EXPECT_EQ(PlatformTag::parse("manylinux2014_ppc64le")->policy, "manylinux_2_17");
  EXPECT_EQ(PlatformTag::parse("manylinux_2_28")->arch, "");
  EXPECT_EQ(PlatformTag::parse("android_24_arm64_v8a")->arch, "aarch64");
  for (const char* text : {"", "any", "win_amd64", "manylinux", "manylinux_3_1_i686", "android"}) {
    EXPECT_FALSE(PlatformTag::parse(text)) << text;
  }
}

TEST(Policy, ATagBetweenTwoPoliciesKeepsItsOwnGlibc) {
  const Policy policy = *policy_for_tag(*PlatformTag::parse("manylinux_2_29_x86_64"));
  EXPECT_TRUE(policy.allows_version("GLIBC_2.29"));
  EXPECT_FALSE(policy.allows_version("GLIBC_2.30"));
  EXPECT_FALSE(policy.allows_version("GLIBCXX_3.4.29"));
}

TEST(Libraries, AreKnownByName) {
  for (const char* name : {"libpython3.9.so", "libpython3.7m.so.1.0", "libpython3.13t.so.1.0"})
    EXPECT_TRUE(is_libpython(name));
  for (const char* name : {"libpython3.so", "libpython3.9-x.so", "libpythonic.so"}) EXPECT_FALSE(is_libpython(name));
  EXPECT_TRUE(is_driver("libnvidia-ml.so.1"));
  EXPECT_FALSE(is_driver("libcudart.so.13"));
  EXPECT_TRUE(is_stub("/sdk/devlib/linux/aarch64/libx.so"));
  EXPECT_FALSE(is_stub("/home/stubs/project/build/out/lib/libx.so"));
}

TEST(Layout, SearchPathsLeadBetweenInstalledPlaces) {
  const std::string module = wheel::installed_path("a-1.data/platlib/a/e.so");
  EXPECT_EQ(module, wheel::installed_path("a/e.so"));
  EXPECT_EQ(wheel::origin_entry(posix::folder_of(wheel::installed_path("b-1.data/data/lib/libb.so")), module),
            "$ORIGIN/../../..");
  EXPECT_EQ(wheel::expand_origin("${ORIGIN}/../lib64/python3.12/site-packages/a", "bin/tool"),
            posix::folder_of(module));
  EXPECT_EQ(wheel::expand_origin("$ORIGINAL", module), std::nullopt);
}

TEST(Policy, AllowsWhatItsSystemsHave) {
  struct Case {
    const char* tag;
    const char* library_or_version;
    bool allowed;
  };
  for (const auto& [tag, name, allowed] : std::vector<Case>{
           {"manylinux2014_x86_64", "GLIBC_2.17", true},
           {"manylinux2014_x86_64", "GLIBC_2.18", false},
           {"manylinux2014_x86_64", "OPENSSL_3.0.0", true},
           {"manylinux2014_x86_64", "libstdc++.so.6", true},
           {"manylinux2014_x86_64", "libgomp.so.1", false},
           {"manylinux_2_99_aarch64", "GLIBC_2.99", true},
           {"manylinux_2_99_aarch64", "GLIBC_2.100", false},
           {"musllinux_1_2_i686", "libc.musl-x86.so.1", true},
           {"musllinux_1_2_x86_64", "libstdc++.so.6", false},
           {"linux_x86_64", "GLIBC_2.34", true},
       }) {
    const Policy policy = *policy_for_tag(*PlatformTag::parse(tag));
    const bool is_library = std::string_view(name).starts_with("lib");
    EXPECT_EQ(is_library ? policy.allows_library(name) : policy.allows_version(name), allowed) << tag << " " << name;
  }
}

TEST(PlatformTags, NameTheirArchitectures) {
  for (const auto& [platform, archs] : std::map<std::string, Strings>{
           {"win32", {"x86"}},
           {"win_arm64", {"arm64"}},
           {"macosx_10_9_universal2", {"x86_64", "arm64"}},
           {"macosx_10_9_intel", {"x86_64"}},
           {"macosx_11_arm64", {}},
           {"linux_x86_64", {}},
       }) {
    EXPECT_EQ(archs_of(platform), archs) << platform;
  }
}

TEST(Verdict, GivesTheMostPortableTrueTag) {
  struct Case {
    std::string title;
    FakeFile module;
    std::string without_repair;
    std::string after_repair;
  };
  const std::vector<Case> cases = {
      {"nothing needed", {"e.so"}, "manylinux_2_5", "manylinux_2_5"},
      {"a symbol version", {"e.so", {"libc.so.6"}, "", {"f@libc.so.6@GLIBC_2.14"}}, "manylinux_2_17", "manylinux_2_17"},
      {"a version beyond all policies", {"e.so", {"libc.so.6"}, "", {"f@libc.so.6@GLIBC_2.99"}}, "linux", "linux"},
      {"a library to bundle, which has its own versions", {"e.so", {"liba.so"}}, "linux", "manylinux_2_34"},
      {"an excluded library", {"e.so", {"libsdk.so"}}, "manylinux_2_5", "manylinux_2_5"},
      {"a newer processor",
       {.path = "e.so", .adjust = [](auto& binary) { binary.platform.isa_level = 3; }},
       "linux",
       "linux"},
      {"PyFPE", {"e.so", {}, "", {"PyFPE_jbuf"}}, "linux", "linux"},
  };
  for (const Case& row : cases) {
    const FakeWheel wheel(linux_tag, {row.module});
    FakeMachine machine({{"/usr/lib/liba.so", {"libc.so.6"}, "", {"dlopen@libc.so.6@GLIBC_2.34"}}});
    const Survey survey = survey_wheel(wheel.contents, machine, {.exclude = {"libsdk.so"}});
    const Verdict verdict = judge(survey, true);
    EXPECT_EQ(tag_of(survey, verdict.rank_without_repair()), row.without_repair + "_x86_64") << row.title;
    EXPECT_EQ(tag_of(survey, verdict.rank_after_repair()), row.after_repair + "_x86_64") << row.title;
  }
}

TEST(TagFaults, NameTheTagAndTheFile) {
  struct Case {
    std::string tag;
    FakeFile file;
    std::string fault;  // after "the tag "
  };
  const auto needs_macos_13 = [](binary::Binary& binary) { binary.platform.min_macos = 0x0d0300; };
  const FakeFile recent = {"e.so", {"libc.so.6"}, "", {"dlopen@libc.so.6@GLIBC_2.34"}};
  const std::vector<Case> cases = {
      {"py3-none-manylinux_2_34_x86_64", recent, ""},
      {"py3-none-manylinux_2_28_x86_64", recent,
       "manylinux_2_28_x86_64 is false: e.so needs dlopen (GLIBC_2.34) from libc.so.6"},
      {"py3-none-musllinux_1_2_x86_64", {"e.so"}, "musllinux_1_2_x86_64 is false: e.so is for x86_64 with glibc"},
      {"py3-none-any", {"e.so"}, "any is false: e.so is a module for x86_64"},
      {linux_tag, {"e.cpython-311-x86_64-linux-gnu.so"}, "cp312 is false: the module e is only for cp311"},
      {windows_tag, {"e.pyd", {"python312.dll"}}, ""},
      {windows_tag, {"e.pyd", {"python311.dll"}}, "cp312 is false: e.pyd needs python311.dll"},
      {"py3-none-win32", {"e.pyd"}, "win32 is false: e.pyd has no code for x86"},
      {"py3-none-macosx_11_0_universal2", {"e.so"}, "macosx_11_0_universal2 is false: e.so has no code for x86_64"},
      {"py3-none-macosx_13_0_arm64", {.path = "e.so", .adjust = needs_macos_13}, ""},
      {macos_tag, {.path = "e.so", .adjust = needs_macos_13}, "macosx_11_0_arm64 is false: e.so needs macOS 13.3"},
  };
  for (const Case& row : cases) {
    const Strings expected = row.fault.empty() ? Strings{} : Strings{"the tag " + row.fault};
    EXPECT_EQ(tag_faults(FakeWheel(row.tag, {row.file}).contents), expected) << row.tag;
  }
}

}  // namespace
}  // namespace wheelyard::audit
