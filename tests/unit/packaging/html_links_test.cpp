#include "packaging/html_links.hpp"

#include <gtest/gtest.h>

namespace wheelyard::packaging {

TEST(HtmlLinks, SeparateTheUrlFromItsHash) {
  const auto links = html_links(
      "<a href='\n a-1&#x2B;cpu.whl#sha256=ab ' data-yanked><a href='b.whl#md5=0' data-requires-python='&lt;4'>");
  ASSERT_EQ(links.size(), 2);
  EXPECT_EQ(links[0].url + "," + links[0].sha256 + "," + links[0].requires_python, "a-1+cpu.whl,ab,");
  EXPECT_EQ(links[1].url + "," + links[1].sha256 + "," + links[1].requires_python, "b.whl,,<4");
  EXPECT_TRUE(links[0].yanked);
  EXPECT_FALSE(links[1].yanked);
}

}  // namespace wheelyard::packaging
