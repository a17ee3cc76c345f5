#include "source/distribution.hpp"

#include "base/io/hash.hpp"
#include "repositories.hpp"
#include "source/index_page.hpp"

namespace wheelyard::source {

using testing::HasSubstr;

class Distributions : public Repositories {
 protected:
  // Each entry is a file name, and perhaps attributes after a space.
  void publish(const Strings& entries) const {
    std::string page;
    for (const std::string& entry : entries) {
      const std::string name = entry.substr(0, entry.find(' '));
      write_file_atomic(at("files") / name, name);
      page += "<a href=\"../../files/" + percent_encode(name) + "\"" + entry.substr(name.size()) + ">x</a>";
    }
    write_file_atomic(at("index/my-lib/index.html"), page);
  }

  DistributionQuery query(const std::string& requirement, const std::string& python = "3.12") const {
    return {.kind = DistributionQuery::Kind::wheel,
            .location = requirement,
            .target = {python, "manylinux_aarch64", "2.28"},
            .indexes = {.index_url = at("index")}};
  }
  std::string pick(const DistributionQuery& asked) const { return find_distribution(asked, options()).filename; }
};

TEST_F(Distributions, PicksTheWheelThatAnInstallerWould) {
  publish({"my_lib-1.0-py3-none-any.whl", "my_lib-1.0-cp39-abi3-manylinux2014_aarch64.whl",
           "my_lib-1.0-2-cp39-abi3-manylinux2014_aarch64.whl", "my_lib-1.1-cp312-cp312-manylinux_2_34_aarch64.whl",
           "my_lib-1.2-py3-none-any.whl data-yanked", "my_lib-1.3-py3-none-any.whl data-requires-python='&gt;=3.14'",
           "my_lib-2.0.dev1+cpu-py3-none-any.whl", "other-9-py3-none-any.whl", "My-Lib-0.9.tar.gz"});
  EXPECT_EQ(pick(query("My.Lib")), "my_lib-1.0-2-cp39-abi3-manylinux2014_aarch64.whl");
  EXPECT_EQ(pick(query("my-lib", "3.13t")), "my_lib-1.0-py3-none-any.whl");
  EXPECT_EQ(pick(query("my-lib", "3.14")), "my_lib-1.3-py3-none-any.whl");
  EXPECT_EQ(pick(query("my-lib==1.2")), "my_lib-1.2-py3-none-any.whl");
  DistributionQuery nightly = query("my-lib");
  nightly.prerelease = true;
  const Distribution found = find_distribution(nightly, options());
  EXPECT_EQ(found.version, "2.0.dev1+cpu");
  EXPECT_EQ(found.sha256, sha256_hex(found.filename));
  EXPECT_EQ(read_file(fetch_distribution(found, {}, options())), found.filename);
  EXPECT_EQ(list_distributions(nightly, options()).size(), 2U);
  nightly.kind = DistributionQuery::Kind::sdist;
  EXPECT_EQ(pick(nightly), "My-Lib-0.9.tar.gz");
  EXPECT_THAT(test::error_of([&] { pick(query("my-lib==1.1")); }), HasSubstr("1.1 (for other Pythons or platforms)"));
  nightly.sha256 = std::string(64, '0');
  EXPECT_THAT(test::error_of([&] { pick(nightly); }), HasSubstr("wrong checksum"));
}

TEST(IndexPage, ReadsBothFormsAndSurvivesBeingCutAnywhere) {
  const std::string hash(64, 'a');
  const std::string page = "<!-- <a href=no> --><A\nHREF = '/f/a%2Bb.whl?x=1&amp;y=2#sha256=" + hash +
                           "' data-requires-python=\">=3\"/><abbr><a href=file:///f.whl><a href=b.whl data-yanked>";
  const auto links = parse_index_html(page, "https://index.invalid/simple/a/");
  ASSERT_EQ(links.size(), 2U);
  EXPECT_EQ(links[0].url, "https://index.invalid/f/a%2Bb.whl?x=1&y=2");
  EXPECT_EQ(links[0].sha256 + links[0].requires_python, hash + ">=3");
  EXPECT_TRUE(links[1].yanked);
  for (size_t cut = 0; cut < page.size(); ++cut) {
    EXPECT_LE(parse_index_html(page.substr(0, cut), "https://index.invalid/").size(), 3U);
  }
  const auto files = parse_index_json(
      R"({"files": [{"url": "../a.whl", "hashes": {"sha256": "ab"}, "requires-python": null, "yanked": "why"}]})",
      "https://index.invalid/simple/a/");
  EXPECT_EQ(files.at(0).url, "https://index.invalid/simple/a.whl");
  EXPECT_TRUE(files.at(0).yanked);
}

}  // namespace wheelyard::source
