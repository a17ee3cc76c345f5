#include "base/text/text.hpp"

#include <gtest/gtest.h>

namespace wheelyard {

TEST(Text, SplitKeepsEmptyFields) {
  EXPECT_EQ(split(":a::b:", ':'), (Strings{"", "a", "", "b", ""}));
  EXPECT_EQ(split("", ':'), Strings{});
  EXPECT_EQ(split_lines("a\r\n\nb\n"), (Strings{"a", "", "b"}));
}

TEST(Text, GlobFollowsFnmatch) {
  EXPECT_TRUE(glob_match("*/libx.so*", "/usr/lib/libx.so.1"));
  EXPECT_TRUE(glob_match("cp31[0-2]-*", "cp311-linux"));
  EXPECT_FALSE(glob_match("cp31[!0-2]-*", "cp311-linux"));
  EXPECT_TRUE(glob_match("a[b", "a[b"));
  EXPECT_TRUE(glob_match("[]]?", "]x"));
  EXPECT_FALSE(glob_match("liba.so", "liba.so.5"));
  EXPECT_FALSE(glob_match("A*", "a"));
}

TEST(Text, NearestFindsOnlyCloseNames) {
  EXPECT_EQ(nearest("pyhton", {"platform", "python"}), "python");
  EXPECT_EQ(nearest("zzzzzz", {"platform", "python"}), std::nullopt);
}

TEST(Text, Encodings) {
  EXPECT_EQ(to_base64("fooba"), "Zm9vYmE=");
  EXPECT_EQ(to_base64(""), "");
  EXPECT_EQ(to_base64(std::string(60, '\0')), std::string(80, 'A'));
  EXPECT_EQ(to_base64url("\xfb\xff"), "-_8");
  EXPECT_EQ(to_hex("\x01\xfe"), "01fe");
  EXPECT_EQ(percent_encode("1+cpu/\xc3\xa9", "/"), "1%2Bcpu/%C3%A9");
  EXPECT_EQ(html_escape("<a href=\"x\">&'"), "&lt;a href=&quot;x&quot;&gt;&amp;&#39;");
  EXPECT_EQ(shell_quote("it's $x"), "'it'\\''s $x'");
  EXPECT_EQ(human_size(999'999), "1.0 MB");
}

TEST(Text, Utf8RejectsOverlongAndCutSequences) {
  EXPECT_TRUE(is_utf8("caf\xc3\xa9 \xf0\x9f\x98\x80"));
  for (const char* bad : {"\xc0\xaf", "\xc3", "\x80", "\xed\xa0\x80", "\xf5\x80\x80\x80"}) EXPECT_FALSE(is_utf8(bad));
}

}  // namespace wheelyard
