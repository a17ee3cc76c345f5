#include "packaging/version.hpp"

#include <gmock/gmock.h>

#include "packaging/specifier.hpp"
#include "support/errors.hpp"

// The expected values are those of Python's `packaging`.

namespace wheelyard::packaging {

TEST(Version, NormalisesEverySpelling) {
  const std::pair<const char*, const char*> spellings[] = {{" v01.020 ", "1.20"},
                                                           {"0!1.0ALPHA", "1.0a0"},
                                                           {"2!1-preview_3", "2!1rc3"},
                                                           {"1.0c1", "1.0rc1"},
                                                           {"1.0-7", "1.0.post7"},
                                                           {"1.0.rev", "1.0.post0"},
                                                           {"1a-1-2dev", "1a1.post2.dev0"},
                                                           {"1+Ubuntu-01_x", "1+ubuntu.1.x"},
                                                           {"1+99999999999999999999999", "1+99999999999999999999999"}};
  for (const auto& [text, normal] : spellings) EXPECT_EQ(Version::parse(text).to_string(), normal);
}

TEST(Version, RefusesWhatIsNone) {
  for (const char* text : {"", "v", "1.", "1..2", "1!", "1+", "1+a..b", "1-", "1.0.dev1.post1", "1 0", "1.*", "1+a/b",
                           "99999999999999999999", "1.dev99999999999999999999"}) {
    EXPECT_FALSE(Version::try_parse(text)) << text;
  }
  EXPECT_THAT(test::error_of([] { Version::parse("1\x1b"); }), testing::HasSubstr("invalid version '1\\x1b'"));
  EXPECT_THAT(test::error_of([] { Version().with_local("cu 12"); }), testing::HasSubstr("local version label"));
}

TEST(Version, Order) {
  const char* rising[] = {"1.dev0",      "1.0.dev456",     "1.0a1.dev1", "1.0a1",   "1.0a12",    "1.0b2.post3.dev4",
                          "1.0b2.post3", "1.0rc1",         "1.0",        "1.0+abc", "1.0+abc.9", "1.0+abc.10",
                          "1.0+5",       "1.0.post1.dev0", "1.0.post1",  "1.0.15",  "1.1.dev1",  "1!0"};
  for (size_t i = 0; i < std::size(rising); ++i) {
    for (size_t j = 0; j < std::size(rising); ++j) {
      EXPECT_TRUE((Version::parse(rising[i]) <=> Version::parse(rising[j])) == (i <=> j))
          << rising[i] << " " << rising[j];
    }
  }
  EXPECT_TRUE(Version::parse("1") == Version::parse("1.0.0"));
}

TEST(Specifier, Matches) {
  const std::tuple<const char*, const char*, bool> cases[] = {{"==2.15.0", "2.15.0+cpu", true},
                                                              {"==2.15.0", "2.15.0.dev20260821+cpu", false},
                                                              {"==2.15+cpu", "2.15.0+cpu", true},
                                                              {"==2.15+cpu", "2.15+xpu", false},
                                                              {"==1.0.*", "1rc1", true},
                                                              {"!=1.*", "1!1", true},
                                                              {"~=1.4.2", "1.4.9", true},
                                                              {"~=1.4.2", "1.5", false},
                                                              {"<2", "2.dev0", false},
                                                              {"<2rc1", "2a1", true},
                                                              {">1", "1.post1", false},
                                                              {">1", "1+x", false},
                                                              {">1.post1", "1.post2", true},
                                                              {"<=1", "1+x", true},
                                                              {"===1.0", "1", false},
                                                              {">=1, <3, !=2", "2", false},
                                                              {"", "1a1", true}};
  for (const auto& [specifiers, version, expected] : cases) {
    EXPECT_EQ(SpecifierSet::parse(specifiers).contains(Version::parse(version)), expected)
        << specifiers << " " << version;
  }
  for (const char* text : {"1", "=1", "~=1", ">=1.*", ">1+x", "==1a1.*", "==1 2", "==="}) {
    EXPECT_THROW(SpecifierSet::parse(text), Error) << text;
  }
  EXPECT_TRUE(SpecifierSet::parse(">0,==1").is_exact());
  EXPECT_FALSE(SpecifierSet::parse("==1.*").is_exact());
}

}  // namespace wheelyard::packaging
