#include "base/text/markup.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/io/file.hpp"
#include "base/os/parallel.hpp"
#include "base/text/text.hpp"
#include "support/errors.hpp"

namespace wheelyard {
namespace {

using namespace std::string_literals;

Strings link_targets(const std::string& page) {
  Strings targets;
  for (HtmlAttributes& anchor : html_anchors(page)) targets.push_back(anchor["href"]);
  return targets;
}

std::string xml_error(const std::string& text) {
  return test::error_of([&] { parse_xml(text, "the answer"); });
}

}  // namespace

TEST(Html, FindsTheLinksOfAnyPage) {
  const std::vector<std::pair<std::string, Strings>> cases = {
      {"", {}},
      {"no markup", {}},
      {"<A HREF=a>x</A><abbr href=no><a\nhref = 'b'/>", {"a", "b"}},
      {"<a href='1&#x2B;&#43;&amp;lt;&gt;'>", {"1++&lt;>"}},
      {"<a href='x?a=1&copy=2&b'>", {"x?a=1&copy=2&b"}},
      {"<!-- <a href=no> --><script>'<a href=no>'</script><a href=a>", {"a"}},
      {"<html><body></body></html><a href=late>", {"late"}},
      {"\xef\xbb\xbf<a href='caf\xc3\xa9'>", {"caf\xc3\xa9"}},
      {"<meta charset=utf-16><a href='caf\xc3\xa9'>", {"caf\xc3\xa9"}},
      {"<?xml version='1.0' encoding='latin1'?><a href='caf\xc3\xa9'>", {"caf\xc3\xa9"}},
      {"<title>caf\xe9</title><a href='caf\xc3\xa9'>\xe2\x82", {"caf\xc3\xa9"}},
      {"<a href=a>x\0y</a><a href=b>"s, {"a", "b"}},
  };
  for (const auto& [page, targets] : cases) EXPECT_EQ(link_targets(page), targets) << page;
  EXPECT_EQ(html_anchors("<a Data-Yanked data-requires-python='&gt;=3.9'>").at(0),
            (HtmlAttributes{{"data-yanked", ""}, {"data-requires-python", ">=3.9"}}));
}

TEST(Html, ReadsALargePageWhoseTagsAreNeverClosed) {
  std::string page = "<p>" + std::string(11 << 20, 'x');
  for (int i = 0; i < 20'000; ++i) page += "<div><a href=" + std::to_string(i) + ">x</a>";
  const Strings targets = link_targets(page);
  ASSERT_EQ(targets.size(), 20'000);
  EXPECT_EQ(targets.back(), "19999");
}

TEST(Markup, RefusesWhatWouldTakeQuadraticTime) {
  std::string tag = "<a";
  for (int i = 0; i < 100'000; ++i) tag += " a" + std::to_string(i) + (i % 2 == 0 ? "='>'" : " = \"\"");
  EXPECT_THAT(xml_error(tag + "/>"), testing::HasSubstr("more than 2000 attributes"));
  EXPECT_THAT(test::error_of([&] { html_anchors(tag + ">"); }), testing::HasSubstr("more than 2000 attributes"));
  EXPECT_EQ(link_targets("<a title='" + join(Strings(5000, "word"), " ") + "' href=a>"), Strings{"a"});
  const std::string stray = join(Strings(100'000, "<div>"), "") + join(Strings(100'000, "</i>"), "");
  EXPECT_THAT(test::error_of([&] { html_anchors(stray); }), testing::HasSubstr("elements open"));
}

TEST(Xml, FindsElementsByName) {
  const XmlElement root = parse_xml(
      "\n <?xml version='1.0'?><s3:List xmlns:s3='urn:x'><KeyCount>2</KeyCount>"
      "<Item id='1'><Key>a&amp;lt;&#43;&#x22;&#233;</Key></Item><Item><Key> b<!-- c "
      "--><![CDATA[<d>]]></Key></Item></s3:List>",
      "it");
  EXPECT_EQ(root.name, "List");
  EXPECT_EQ(root.text_of("Key"), "a&lt;+\"\xc3\xa9");
  ASSERT_EQ(root.find_all("Item").size(), 2);
  EXPECT_EQ(root.find_all("Item")[1]->text_of("Key"), " b<d>");
  EXPECT_EQ(root.text_of("Missing"), "");
}

TEST(Xml, RefusesWhatIsNotWellFormed) {
  for (const char* text : {"", "text", "<a>", "<a></b>", "<a>&b</a>", "<a>&b;</a>", "<a/><b/>", "<a>\xe9</a>"}) {
    EXPECT_THAT(xml_error(text), testing::StartsWith("the answer is not valid XML: ")) << text;
  }
  EXPECT_THAT(xml_error("<a>\n<![CDATA[secret and more"),
              AllOf(testing::HasSubstr("line 2"), Not(testing::HasSubstr("secret"))));
  EXPECT_THAT(xml_error(join(Strings(100'000, "<a>"), "")), testing::HasSubstr("not valid XML"));
}

TEST(Xml, ExpandsNoEntities) {
  const TempDir folder;
  write_file_atomic(folder.path() / "file", "content");
  for (const std::string& definition : {"'text'"s, "SYSTEM '" + (folder.path() / "file").string() + "'"}) {
    EXPECT_THAT(xml_error("<!DOCTYPE a [<!ENTITY e " + definition + ">]><a>&e;</a>"), testing::HasSubstr("DOCTYPE"));
  }
}

TEST(Markup, CanBeParsedOnSeveralThreads) {
  parallel_for(64, 8, [](size_t i) {
    const std::string number = std::to_string(i);
    EXPECT_EQ(link_targets("<a href=" + number + ">"), Strings{number});
    EXPECT_EQ(parse_xml("<a>" + number + "</a>", "it").text, number);
  });
}

}  // namespace wheelyard
