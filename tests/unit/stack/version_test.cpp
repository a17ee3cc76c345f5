#include "stack/version.hpp"

#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {

TEST(Version, ChannelsAndLabels) {
  struct Case {
    Versioning rules;
    std::string source;
    std::string channel;
    std::string expected;
  };
  const std::vector<Case> cases = {
      {{}, "2.9.0a0\n", "nightly", "2.9.0.dev20261225"},
      {{}, "2.9.0a0+git1234567", "nightly", "2.9.0.dev20261225"},
      {{}, "2.9.0a0+git1234567", "dev", "2.9.0a0+git1234567"},
      {{}, "1.0.dev3", "nightly", "1.0.dev20261225"},
      {{}, "1.0rc2", "nightly", "1.0rc2.dev20261225"},
      {{}, "1!2.1.post3", "nightly", "1!2.1.post3.dev20261225"},
      {{.dated = false}, "2.9.0a0", "nightly", "2.9.0a0"},
      {{.local_version = "xpu"}, "2.9.0a0", "nightly", "2.9.0.dev20261225+xpu"},
      {{.local_version = "ROCm-7.2"}, "2.9.0+old", "release", "2.9.0+rocm.7.2"},
      {{.commit_label = 8, .dated = false}, "3.2.0", "nightly", "3.2.0+git0123abcd"},
      {{.local_version = "a3", .commit_label = 7}, "3.2.0", "dev", "3.2.0+a3.git0123abc"},
      {{.version = "5.0"}, "", "release", "5.0"},
  };
  for (const auto& [rules, source, channel, expected] : cases) {
    EXPECT_EQ(stack_version(rules, {source, channel, "20261225", "0123abcdef99"}), expected);
    EXPECT_EQ(stack_version(rules, {expected, channel, "20261225", "0123abcdef99"}), expected);
    if (!changes_version(rules, channel)) {
      EXPECT_EQ(trim(source), expected);
    }
  }
}

TEST(Version, IsReadFromAPlainOrAPythonFile) {
  EXPECT_EQ(version_in_file("\xef\xbb\xbf"
                            "2.9.0a0\r\n"),
            "2.9.0a0");
  EXPECT_EQ(version_in_file("import x\nmin_version = '1'\n__version__: str = '3.2.0'  # ours\n"), "3.2.0");
  EXPECT_EQ(version_in_file("version=\"1.0\""), "1.0");
  EXPECT_EQ(version_in_file("__version__ = get('name')"), std::nullopt);
}

TEST(Version, APureWheelGetsNoVariantLabel) {
  EXPECT_EQ(stack_version({.local_version = "xpu"}, {"1.0+xpu", "nightly", "20261225", "", false}), "1.0.dev20261225");
}

TEST(Version, ACommitLabelNeedsACommit) {
  EXPECT_THAT(test::error_of([] { stack_version({.commit_label = 7}, {"1.0", "dev"}); }), HasSubstr("has none"));
}

TEST(Version, APinCarriesTheLabelOnlyOfWhatIsBuiltHere) {
  Settings dependant;
  const Settings built;
  Settings taken;
  taken.source.kind = Source::Kind::wheel;
  EXPECT_EQ(pinned_version(dependant, built, "2.9+xpu"), "2.9+xpu");
  EXPECT_EQ(pinned_version(dependant, taken, "2.9+xpu"), "2.9");
  dependant.pin_needs = "exact";
  EXPECT_EQ(pinned_version(dependant, taken, "2.9+xpu"), "2.9+xpu");
  dependant.pin_needs = "public";
  EXPECT_EQ(pinned_version(dependant, built, "2.9+xpu"), "2.9");
  dependant.pin_needs = "none";
  EXPECT_EQ(pinned_version(dependant, built, "2.9+xpu"), "");
}

}  // namespace wheelyard::stack
