#include "packaging/pyproject_edit.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace wheelyard::packaging {
namespace {

std::string restamped(const std::string& text, DynamicVersion dynamic = DynamicVersion::replace) {
  return with_name_and_version(text, "new", Version::parse("2"), dynamic);
}

TEST(PyprojectEdit, ChangesOnlyTheValues) {
  EXPECT_EQ(restamped("# é\r\n[project]\r\nversion='1' # a\r\nname = \"old\"\r\n[tool.x]\r\nversion = '1'"),
            "# é\r\n[project]\r\nversion=\"2\" # a\r\nname = \"new\"\r\n[tool.x]\r\nversion = '1'");
  EXPECT_EQ(restamped("\xef\xbb\xbfproject = { description = 'é€', name = 'old', version = '''1''' }\n"),
            "\xef\xbb\xbfproject = { description = 'é€', name = \"new\", version = \"2\" }\n");
  EXPECT_EQ(restamped("[project]\nname = 'new'\nversion = '1'"), "[project]\nname = 'new'\nversion = \"2\"");
}

TEST(PyprojectEdit, LeavesWhatIsRight) {
  for (const char* text : {"[tool.x]\nname = 'old'\n", "[project]\nname = 'new'\nversion = '2.0'\n"})
    EXPECT_EQ(restamped(text), text);
}

TEST(PyprojectEdit, ReplacesADynamicVersionOnlyIfAsked) {
  const std::string text = "[project]\nname = 'new'\ndynamic = [\n  'version', # a\n  'readme',\n]\nb = 1\n";
  EXPECT_EQ(restamped(text, DynamicVersion::keep), text);
  EXPECT_EQ(restamped(text), "[project]\nname = 'new'\ndynamic = [\"readme\"]\nversion = \"2\"\nb = 1\n");
  EXPECT_EQ(restamped("project = { dynamic = ['version'] }"), "project = { dynamic = [], version = \"2\" }");
  EXPECT_THROW(restamped("project.dynamic = ['version']\n"), Error);
}

}  // namespace
}  // namespace wheelyard::packaging
