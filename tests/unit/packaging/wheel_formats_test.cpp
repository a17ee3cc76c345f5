#include <gmock/gmock.h>

#include "packaging/metadata.hpp"
#include "packaging/record.hpp"
#include "packaging/tag.hpp"
#include "support/errors.hpp"

namespace wheelyard::packaging {

TEST(WheelName, KeepsItsTagLists) {
  const std::string text = "My_lib-1.0+cpu-2b-py2.py3-none-manylinux_2_17_i686.manylinux2014_i686.whl";
  const WheelName name = WheelName::parse(text);
  EXPECT_EQ(name.project(), "my-lib");
  EXPECT_EQ(name.build, "2b");
  EXPECT_EQ(name.tags().size(), 4);
  EXPECT_EQ(name.tags()[1].to_string(), "py2-none-manylinux2014_i686");
  EXPECT_EQ(name.to_string(), text);
}

TEST(WheelName, TellsALabelFromABuildTag) {
  EXPECT_EQ(WheelName::parse("a-1-2-py3-none-any.whl").variant, "");
  for (const char* text : {"a-1-py3-none-any-9.0.whl", "a-1-2-py3-none-any-9.0.whl"}) {
    EXPECT_EQ(WheelName::parse(text).variant, "9.0");
    EXPECT_EQ(WheelName::parse(text).to_string(), text);
  }
}

TEST(WheelName, RefusesWhatIsNone) {
  for (const char* text :
       {"a-1-py3-none-any.zip", "a-1-none-any.whl", "a-x-py3-none-any.whl", "a-1-b-py3-none-any-x.whl",
        "a-1-py3-none-any-X.whl", "../a-1-py3-none-any.whl", "a-1-py3-none-<b>.whl", "a-1-py3.-none-any.whl",
        "a-1-1/-py3-none-any.whl", "a- 1-py3-none-any.whl", "a-1--none-any.whl"}) {
    EXPECT_FALSE(WheelName::try_parse(text)) << text;
  }
  const std::string many = join(Strings(100, "a"), ".");
  EXPECT_THAT(test::error_of([&] { Tag::parse_set(many + "-" + many + "-" + many); }), testing::HasSubstr("too many"));
}

TEST(WheelName, BuildTagsRankByNumber) {
  const char* rising[] = {"", "0", "2", "02a", "10"};
  for (size_t i = 1; i < std::size(rising); ++i) EXPECT_TRUE(std::is_lt(compare_build_tags(rising[i - 1], rising[i])));
}

TEST(Metadata, WritesBackEveryPrefixByteForByte) {
  const std::string text = "Name:a\r\nLicense: one\r\n        two\r\ntag: x \nTag: y\r\n\r\nName: body\n";
  for (size_t size = 0; size <= text.size(); ++size) {
    EXPECT_EQ(Metadata::parse(text.substr(0, size)).to_string(), text.substr(0, size));
  }
  const Metadata metadata = Metadata::parse(text);
  EXPECT_EQ(metadata.get_all("NAME"), Strings{"a"});
  EXPECT_EQ(metadata.get_all("Tag"), (Strings{"x", "y"}));
  EXPECT_EQ(metadata.get("License"), "one        two");
  EXPECT_EQ(metadata.get_all_multiline("License"), Strings{"one\ntwo"});
  EXPECT_EQ(metadata.body(), "Name: body\n");
}

TEST(Metadata, EditsTouchOnlyTheirFields) {
  Metadata metadata = Metadata::parse("A: 1\nB:  2\nA: 3\nC: 4\nD: 5");
  metadata.set("a", "6");
  metadata.add("B", "7");
  metadata.remove("C");
  metadata.set("E", "8");
  const std::string edited = "A: 6\nB:  2\nB: 7\nD: 5\nE: 8\n";
  EXPECT_EQ(metadata.to_string(), edited);
  EXPECT_THAT(test::error_of([&] { metadata.set("A", "1\nRequires-Dist: x"); }), testing::HasSubstr("line break"));
  EXPECT_EQ(metadata.to_string(), edited);
}

TEST(Record, QuotesAsCsvDoes) {
  const std::vector<RecordRow> rows = {{"a,\"b\"\n.py", "sha256=x", "1"}, {"RECORD", "", ""}};
  EXPECT_EQ(write_record(rows), "\"a,\"\"b\"\"\n.py\",sha256=x,1\r\nRECORD,,\r\n");
  EXPECT_EQ(parse_record(write_record(rows)), rows);
  EXPECT_EQ(parse_record("\na,h,1\n\nb"), (std::vector<RecordRow>{{"a", "h", "1"}, {"b", "", ""}}));
  EXPECT_THAT(test::error_of([] { parse_record("a,,\nb,c,d,e"); }), testing::HasSubstr("row 2"));
  EXPECT_THAT(test::error_of([] { parse_record("\"a"); }), testing::HasSubstr("never closed"));
}

}  // namespace wheelyard::packaging
