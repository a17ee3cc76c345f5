#include "stack/path_text.hpp"

#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {

TEST(PathText, MeansTheSameOnEverySystem) {
  const struct {
    const char* path;
    bool absolute;
    bool relative;
  } cases[] = {{"/a", true, false},   {"\\a", true, false},  {"\\\\host\\a", true, false}, {"C:\\a", true, false},
               {"c:/a", true, false}, {"C:a", false, false}, {"a", false, true},           {"ab:/c", false, true}};
  for (const auto& [path, absolute, relative] : cases) {
    EXPECT_EQ(is_absolute_on_any_system(path), absolute) << path;
    EXPECT_EQ(is_relative_on_every_system(path), relative) << path;
  }
}

TEST(PathText, AColonAloneDoesNotMakeAPathAbsolute) {
  EXPECT_EQ(Template("a:b.sh").path({{"root", "/r"}}), "/r/a:b.sh");
  EXPECT_THAT(fault_in(one_package + "subdirectory = 'C:x'"), HasSubstr("not a path inside the source"));
}

}  // namespace wheelyard::stack
