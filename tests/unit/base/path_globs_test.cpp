#include "base/text/path_globs.hpp"

#include <gtest/gtest.h>

namespace wheelyard {

TEST(PathGlobs, SelectFilesAndTellWhichFoldersToEnter) {
  struct Row {
    Strings patterns;
    const char* path;
    bool is_selected;
    bool may_select_below;
  };
  for (const Row& row : std::vector<Row>{
           {{"*.c"}, "a.c", true, true},
           {{"*.c"}, "src/a.c", false, false},
           {{"src"}, "src/deep/a.c", true, true},
           {{"./src/"}, "src2/a.c", false, false},
           {{"src/**/*.c"}, "src/a.c", true, true},
           {{"src/**/*.c"}, "src/x/y/a.c", true, true},
           {{"src/**/*.c"}, "src/x", false, true},
           {{"src/*/a.c"}, "src/x/y", false, false},
           {{"job[1]/a"}, "job[1]/a", true, true},
           {{"**", "!tests"}, "tests/a.py", false, false},
           {{"**", "!tests", "tests/data/*.h"}, "tests", false, true},
           {{"**", "!tests", "tests/data/*.h"}, "tests/data/a.h", true, true},
           {{}, "a", false, false},
       }) {
    const PathGlobs globs(row.patterns);
    EXPECT_EQ(globs.selects(row.path), row.is_selected) << join(row.patterns, " ") << " on " << row.path;
    EXPECT_EQ(globs.may_select_below(row.path), row.may_select_below) << join(row.patterns, " ") << " on " << row.path;
  }
}

}  // namespace wheelyard
