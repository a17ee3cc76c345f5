#include "wheel/layout.hpp"

#include <gtest/gtest.h>

#include <tuple>

namespace wheelyard::wheel {
namespace {

const std::string site(site_packages);

TEST(Layout, EachSchemeHasItsFolder) {
  const std::tuple<const char*, std::string, bool> table[] = {
      {"a/b.so", site + "/a/b.so", false},
      {"a/./c/../b.so", site + "/a/b.so", false},
      {"a-1.data/purelib/a/b.py", site + "/a/b.py", false},
      {"a-1.data/platlib/a/b.so", site + "/a/b.so", false},
      {"a-1.data/scripts/tool", "bin/tool", true},
      {"a-1.data/scripts/more/tool", "bin/more/tool", false},
      {"a-1.data/headers/a.h", "include/a.h", false},
      {"a-1.data/data/share/a", "share/a", false},
      {"a-1.data/data/lib64/python3.12/site-packages/a/b.so", site + "/a/b.so", false},
      {"a-1.data/data/lib/python3.12/other", "lib/python3.12/other", false},
      {"a/scripts/tool", site + "/a/scripts/tool", false},
      {"a/b.data/scripts/tool", site + "/a/b.data/scripts/tool", false},
  };
  for (const auto& [member, installed, script] : table) {
    EXPECT_EQ(installed_path(member), installed);
    EXPECT_EQ(is_script(member), script) << member;
  }
}

TEST(Layout, OnlyPathsInSitePackagesAreRelativeToIt) {
  EXPECT_EQ(within_site(site + "/a/b.so"), "a/b.so");
  EXPECT_EQ(within_site(site + "-old/a"), std::nullopt);
  EXPECT_EQ(within_site("bin/tool"), std::nullopt);
}

TEST(Layout, OriginIsTheFolderOfTheBinary) {
  const std::tuple<const char*, std::string, std::optional<std::string>> table[] = {
      {"$ORIGIN", site + "/a/b.so", site + "/a"},
      {"${ORIGIN}/../a.libs", site + "/a/b.so", site + "/a.libs"},
      {"$ORIGIN.libs", site + "/a/b.so", site + "/a.libs"},
      {"$ORIGIN/../../..", site + "/a/b.so", "lib"},
      {"$ORIGIN/../lib64/python3.13t/site-packages/a", "bin/tool", site + "/a"},
      {"$ORIGIN/../../outside", "bin/tool", "../outside"},
      {"$ORIGINAL", "bin/tool", std::nullopt},
      {"/usr/$ORIGIN", "bin/tool", std::nullopt},
      {"", "bin/tool", std::nullopt},
  };
  for (const auto& [entry, binary, folder] : table) {
    EXPECT_EQ(expand_origin(entry, binary), folder) << entry;
    if (!folder || folder->starts_with("..")) continue;
    EXPECT_EQ(expand_origin(origin_entry(*folder, binary), binary), folder) << entry;
  }
}

}  // namespace
}  // namespace wheelyard::wheel
