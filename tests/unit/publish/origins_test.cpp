#include <gmock/gmock.h>

#include "base/io/hash.hpp"
#include "packaging/record.hpp"
#include "publish/conda/conda.hpp"
#include "publish/publish.hpp"
#include "support/errors.hpp"
#include "zip/writer.hpp"

namespace wheelyard::publish {
namespace {

// The same name each time, with bytes that depend on `content`.
fs::path write_wheel(const fs::path& folder, const std::string& content) {
  std::vector<std::pair<std::string, std::string>> members = {
      {"a.py", content},
      {"a-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: a\nVersion: 1\n"},
      {"a-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}};
  std::vector<packaging::RecordRow> rows = {{"a-1.dist-info/RECORD"}};
  for (const auto& [name, text] : members) {
    rows.push_back({name, packaging::record_hash(sha256(text)), std::to_string(text.size())});
  }
  members.emplace_back(rows[0].path, packaging::write_record(rows));

  const fs::path path = folder / "a-1-py3-none-any.whl";
  AtomicFile out(path);
  zip::Writer zip(out);
  for (const auto& [name, text] : members) zip.add({name}, std::make_shared<MemorySource>(text), zip::Method::stored);
  zip.finish();
  out.commit();
  return path;
}

// The parameter says whether to publish a conda package in place of the wheel.
class Origins : public testing::TestWithParam<bool> {
 protected:
  Outcome::Status publish_rebuilt(const std::string& stored, const std::string& accepted = "") {
    fs::path file = write_wheel(folder_.path(), std::to_string(++builds_));
    if (GetParam()) file = convert_to_conda({file}, folder_.path(), {}).at(0);
    const std::string name = file.filename().string();
    PublishOptions options;
    options.origins[name] = {.stored = stored, .accepted = accepted, .changes = "variable MODE"};
    return publish_files({file}, (folder_.path() / "site").string(), options).files.at(0).status;
  }

  // What a publish that died before it listed the file leaves behind.
  void leave_unlisted(const std::string& digest) {
    fs::path file = write_wheel(folder_.path(), "left behind");
    if (GetParam()) file = convert_to_conda({file}, folder_.path(), {}).at(0);
    const std::string key = file.lexically_relative(folder_.path()).generic_string();
    write_file_atomic(folder_.path() / "site" / key, read_file(file));
    write_file_atomic(folder_.path() / "site/_wheelyard/uploads" / (digest + "-" + file_sha256_hex(file)), key + "\n");
  }

 private:
  TempDir folder_;
  int builds_ = 0;
};

TEST_P(Origins, OneDigestInCommonMakesOtherBytesCountAsPublished) {
  EXPECT_EQ(publish_rebuilt("aa bb"), Outcome::Status::added);
  EXPECT_EQ(publish_rebuilt("cc bb"), Outcome::Status::present);
  EXPECT_THAT(test::error_of([&] { publish_rebuilt("cc dd"); }),
              testing::HasSubstr("other content (changed since its last build: variable MODE)"));
}

TEST_P(Origins, AcceptedDigestsAreComparedButNotStored) {
  EXPECT_EQ(publish_rebuilt("aa", "ee"), Outcome::Status::added);
  EXPECT_EQ(publish_rebuilt("bb", "aa"), Outcome::Status::present);
  EXPECT_THAT(test::error_of([&] { publish_rebuilt("bb", "ee"); }), testing::HasSubstr("other content"));
}

TEST_P(Origins, AnUnlistedFileIsAdoptedOnlyIfItsOriginIsAccepted) {
  leave_unlisted("aa");
  EXPECT_THAT(test::error_of([&] { publish_rebuilt("bb"); }), testing::HasSubstr("unlisted"));
  EXPECT_EQ(publish_rebuilt("bb", "aa"), Outcome::Status::added);
}

INSTANTIATE_TEST_SUITE_P(WheelsAndConda, Origins, testing::Bool());

}  // namespace
}  // namespace wheelyard::publish
