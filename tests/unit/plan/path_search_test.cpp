#include "plan/path_search.hpp"

#include <gtest/gtest.h>

namespace wheelyard::plan {

TEST(PathSearch, TheFoldersOfEachSystemAreNotFollowed) {
  for (const char* path :
       {"/usr/lib", "/Applications", "C:/Windows", "c:/WINDOWS/system32", "D:/Program Files (x86)"}) {
    EXPECT_TRUE(is_too_general(path)) << path;
  }
  for (const char* path : {"/opt/sdk", "/Applications/SDK.app", "C:/Program Files/SDK", "C:/Windows Kits"}) {
    EXPECT_FALSE(is_too_general(path)) << path;
  }
}

}  // namespace wheelyard::plan
