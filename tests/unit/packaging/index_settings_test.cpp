#include "packaging/index_settings.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "packaging/interpreter.hpp"
#include "packaging/pyproject.hpp"
#include "support/errors.hpp"

namespace wheelyard::packaging {

TEST(IndexSettings, VariablesWinOverFilesAndUvOverPip) {
  const TempDir home;
  Variables variables = {{"HOME", home.path()}, {"UV_INDEX_MY_CORP_PASSWORD", "p/w"}};
  write_file_atomic(home.path() / ".config/pip/pip.conf",
                    "[install]\nindex_url: https://pip.invalid\n[global]\nindex-url = https://global.invalid\n"
                    "find-links =\n  /a\n  # note\n  /b\n[download]\nno-index = true\n");
  EXPECT_EQ(read_index_settings(variables).indexes().at(0), "https://pip.invalid");
  EXPECT_EQ(read_index_settings(variables).find_links, (Strings{"/a", "/b"}));

  write_file_atomic(home.path() / ".config/uv/uv.toml",
                    "[[index]]\nurl = 'https://uv.invalid'\ndefault = true\n[[index]]\nname = 'my-corp'\n"
                    "url = 'https://corp.invalid'\n[[index]]\nurl = 'https://only.invalid'\nexplicit = true\n");
  EXPECT_EQ(read_index_settings(variables).indexes(), (Strings{"https://uv.invalid", "https://:p%2Fw@corp.invalid"}));

  variables["PIP_INDEX_URL"] = "https://variable.invalid";
  variables["UV_INDEX"] = "name=https://extra.invalid/?a=b";
  EXPECT_EQ(read_index_settings(variables).indexes(),
            (Strings{"https://variable.invalid", "https://extra.invalid/?a=b"}));
  variables["PIP_NO_INDEX"] = "Yes";
  EXPECT_EQ(read_index_settings(variables).indexes(), Strings());
}

TEST(PyProject, HasThePepsDefaultsAndNamesItsFaults) {
  EXPECT_EQ(parse_pyproject("[project]\nversion = '1'").build_requirements, Strings{"setuptools>=40.8.0"});
  const PyProject project = parse_pyproject("[build-system]\nrequires = []\nbackend-path = ['b']");
  EXPECT_EQ(project.build_requirements, Strings());
  EXPECT_EQ(project.backend, "setuptools.build_meta:__legacy__");
  EXPECT_THAT(test::error_of([] { parse_pyproject("[build-system]\nrequires = 'x'"); }),
              testing::HasSubstr("list of strings"));
  EXPECT_THAT(test::error_of([] { parse_pyproject("\n["); }), testing::HasSubstr("pyproject.toml:2"));
}

TEST(Interpreter, ListsPlatformsBestFirst) {
  EXPECT_EQ((Interpreter{"3.12", "musllinux_s390x", "1.1"}.platform_tags()),
            (Strings{"musllinux_1_1_s390x", "musllinux_1_0_s390x", "linux_s390x"}));
  EXPECT_EQ((Interpreter{"3.13t", "win_amd64"}.tags().at(0).to_string()), "cp313-cp313t-win_amd64");
  EXPECT_EQ((Interpreter{"3.12", "macosx_arm64", "11.0"}.platform_tags().at(2)), "macosx_10_16_universal2");
}

}  // namespace wheelyard::packaging
