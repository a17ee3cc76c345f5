// Which of the given packages provide for a wheel, and how a refusal names its settings.

#include <gtest/gtest.h>

#include "audit/message.hpp"
#include "audit/providers/installation.hpp"
#include "support/errors.hpp"

namespace wheelyard::audit {
namespace {

// From "NAME-VERSION-TAG".
Package package_named(const std::string& stem, const Strings& requirements = {}) {
  const auto name = packaging::WheelName::parse(stem + ".whl");
  Package package{stem, name.project(), name.version, {}, name};
  for (const std::string& requirement : requirements) package.metadata.add("Requires-Dist", requirement);
  return package;
}

TEST(Providers, InstallTogetherIfOnePythonTakesBoth) {
  struct Case {
    std::string a;
    std::string b;
    bool together;
  };
  for (const auto& [a, b, together] : std::vector<Case>{
           {"cp312-cp312-linux_x86_64", "cp312-cp312-manylinux_2_28_x86_64", true},
           {"cp312-cp312-linux_x86_64", "cp311-cp311-linux_x86_64", false},
           {"cp312-cp312-linux_x86_64", "cp311-none-linux_x86_64", false},
           {"cp312-cp312-linux_x86_64", "cp39-abi3-linux_x86_64", true},
           {"cp312-cp312-linux_x86_64", "cp313-abi3-linux_x86_64", false},
           {"cp315-cp315t-linux_x86_64", "cp315-abi3t-linux_x86_64", true},
           {"cp315-cp315t-linux_x86_64", "cp315-abi3-linux_x86_64", false},
           {"cp312-cp312-win_amd64", "py3-none-any", true},
           {"py3-none-win_amd64", "py3-none-win_arm64", false},
           {"py3-none-manylinux_2_28_x86_64", "py3-none-musllinux_1_2_x86_64", false},
           {"py3-none-linux_x86_64", "py3-none-linux_aarch64", false},
           {"py3-none-macosx_11_0_arm64", "py3-none-macosx_10_9_universal2", true},
       }) {
    const auto first = packaging::WheelName::parse("a-1-" + a + ".whl");
    const auto second = packaging::WheelName::parse("b-1-" + b + ".whl");
    EXPECT_EQ(install_together(first, second), together) << a << " " << b;
    EXPECT_EQ(install_together(second, first), together) << b << " " << a;
  }
}

TEST(Installation, TakesTheBestBuildOfEachProject) {
  struct Case {
    Strings offered;
    Strings chosen;
  };
  const Package wheel = package_named("demo-1-cp312-cp312-linux_x86_64", {"core>=2"});
  for (const auto& [offered, chosen] : std::vector<Case>{
           {{"core-2-py3-none-any", "core-3-py3-none-any"}, {"core-2-py3-none-any"}},
           {{"core-1-py3-none-any", "core-2-py3-none-any"}, {"core-2-py3-none-any"}},
           {{"core-2-cp311-none-any", "core-1-cp312-none-any"}, {"core-1-cp312-none-any"}},
           {{"core-2-cp311-none-any"}, {"core-2-cp311-none-any"}},
           {{"core-2-py3-none-win32", "demo-0-py3-none-any"}, {}},
           {{"other-1-py3-none-any", "core-2-py3-none-any"}, {"core-2-py3-none-any", "other-1-py3-none-any"}},
       }) {
    std::vector<Package> packages;
    packages.reserve(offered.size());
    std::vector<const Package*> pointers;
    for (const std::string& stem : offered) pointers.push_back(&packages.emplace_back(package_named(stem)));
    const Installation installation(wheel, pointers);
    Strings labels;
    for (const Package* provider : installation.providers()) labels.push_back(provider->label);
    EXPECT_EQ(labels, chosen);
    EXPECT_EQ(installation.absent_requirements(), chosen.empty() ? Strings{"core"} : Strings{});
  }
}

TEST(Installation, FollowsRequirementsThroughProviders) {
  const Package wheel = package_named("demo-1-py3-none-any", {"a; extra == 'x'"});
  const Package a = package_named("a-1-py3-none-any", {"b", "demo"});
  const Package b = package_named("b-1-py3-none-any");
  const Package c = package_named("c-1-py3-none-any", {"b"});
  const Installation installation(wheel, {&c, &b, &a});
  EXPECT_TRUE(installation.is_required(b));
  EXPECT_FALSE(installation.is_required(c));
}

TEST(Providers, ThatARepairCannotUseAreRefused) {
  const auto refusal = [](const std::vector<Package>& packages) {
    const SettingNames names = {{Setting::library_path, "PATHS"}, {Setting::exclude, "EXCLUDE"}};
    const auto wheel = packaging::WheelName::parse("d-1-py3-none-any.whl");
    return test::error_of([&] { with_setting_names(names, [&] { packages_to_link(wheel, packages); }); });
  };
  EXPECT_EQ(refusal({Package{"sdk"}}),
            "sdk holds no wheel or installed package\nhint: to bundle its libraries, put it on PATHS; to leave them "
            "out, use EXCLUDE");
  EXPECT_EQ(refusal({package_named("a-1-py3-none-any"), package_named("a-2-py3-none-any")}),
            "both a-1-py3-none-any and a-2-py3-none-any could be installed beside d-1-py3-none-any.whl\nhint: give "
            "only the one that it was built for");
}

TEST(Message, DropsAdviceAboutASettingThatTheCommandLacks) {
  const Message message = {"use ", Setting::exclude, Message::if_available({" or ", Setting::bundle}, " alone")};
  EXPECT_EQ(message.spell({{Setting::exclude, "-e"}, {Setting::bundle, "-b"}}), "use -e or -b");
  EXPECT_EQ(message.spell({{Setting::exclude, "'exclude'"}}), "use 'exclude' alone");
}

TEST(SettingError, KeepsItsContextAndExitCode) {
  SettingError error = SettingError::bad_usage({Setting::strip, " failed"}, {"drop ", Setting::strip});
  error.add_context("a.whl");
  const Error spelled = error.spell({{Setting::strip, "-s"}});
  EXPECT_STREQ(spelled.what(), "a.whl: -s failed");
  EXPECT_EQ(spelled.hint(), "drop -s");
  EXPECT_EQ(spelled.exit_code(), 2);
}

}  // namespace
}  // namespace wheelyard::audit
