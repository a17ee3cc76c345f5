#include "wheel/rewrite.hpp"

#include <cstdlib>

#include "unit/wheel/fixture.hpp"

namespace wheelyard::wheel {
namespace {

class RewriteWheel : public WheelTest {
 protected:
  void SetUp() override { unsetenv("SOURCE_DATE_EPOCH"); }
  void TearDown() override { unsetenv("SOURCE_DATE_EPOCH"); }

  fs::path rewritten(const Wheel& input, const Rewrite& rewrite = {demo_name}, const WriteOptions& options = {}) const {
    return write_wheel(scan(input, {}), rewrite, output_folder(), options);
  }
};

std::string numbered_lines(size_t size) {
  std::string text;
  for (size_t i = 0; text.size() < size; ++i) text += "line " + std::to_string(i * i) + "\n";
  return text;
}

TEST_F(RewriteWheel, FilesComeBeforeFoldersAndDistInfoIsLast) {
  const Wheel input(write(
      demo_files({{"z.py", ""}, {"demo/b/c.py", ""}, {"demo/z.py", ""}, {"old/a,b", ""}, {record_path + ".jws", ""}})));
  Rewrite rewrite{.file_name = demo_name, .renamed = {{"old/a,b", "new/a,b"}}};
  rewrite.set_text("demo/a.py", "replaced");
  rewrite.files["demo/tool"] = {std::make_shared<MemorySource>("added"), 0755};
  const fs::path path = rewritten(input, rewrite);
  EXPECT_EQ(listed_by_python(path),
            (Strings{"z.py 644 2020", "demo/ 755 2020", "demo/a.py 644 2020", "demo/tool 755 2020",
                     "demo/z.py 644 2020", "demo/b/ 755 2020", "demo/b/c.py 644 2020", "new/ 755 2020",
                     "new/a,b 644 2020", "demo-1.0.dist-info/ 755 2020", metadata_path + " 644 2020",
                     wheel_file_path + " 644 2020", record_path + " 644 2020"}));
  EXPECT_EQ(Wheel(path).read("demo/a.py"), "replaced");
}

TEST_F(RewriteWheel, APatchAppliesHoweverTheMemberIsStored) {
  const struct {
    const char* what;
    size_t size;
    zip::Method method;
    WriteOptions options;
  } table[] = {
      {"small", 1000, zip::Method::deflated},
      {"large, so spliced", 700'000, zip::Method::deflated},
      {"large, and compressed again", 700'000, zip::Method::deflated, {.level = 1}},
      {"stored", 1000, zip::Method::stored},
  };
  for (const auto& row : table) {
    SCOPED_TRACE(row.what);
    const std::string content = numbered_lines(row.size);
    const Wheel input(write(demo_files({{"lib", content}}), demo_name, row.method));
    const Patch patch = {{5, 1, "zero"}, {content.size(), 0, "end ", 0, 4}};
    const fs::path path = rewritten(input, {demo_name, {{"lib", patch}}, {{"lib", "moved"}}}, row.options);
    EXPECT_THAT(listed_by_python(path), testing::Contains("moved 644 2020"));
    EXPECT_TRUE(Wheel(path).read("moved") == "line zero" + content.substr(6) + "end line");
  }
}

TEST_F(RewriteWheel, AnUnchangedMemberIsCompressedAgainOnlyOnRequest) {
  const auto data_of = [](const Wheel& wheel) {
    const auto data = wheel.archive().raw(*wheel.archive().find("lib"));
    return data->read(0, data->size(), "lib");
  };
  const Wheel input(write(demo_files({{"lib", numbered_lines(20'000)}})));
  const Wheel uncompressed(rewritten(input, {demo_name}, {.level = 0}));
  EXPECT_GT(data_of(uncompressed).size(), 20'000);
  EXPECT_TRUE(data_of(Wheel(rewritten(uncompressed, {"demo-1.0-1-py3-none-any.whl"}))) == data_of(uncompressed));
}

TEST_F(RewriteWheel, SourceDateEpochSetsEveryTime) {
  const Wheel input(write(demo_files()));
  for (const auto& [epoch, year] : {std::pair{"1700000000", " 2023"}, {"0", " 1980"}, {"99999999999", " 2107"}}) {
    setenv("SOURCE_DATE_EPOCH", epoch, 1);
    EXPECT_THAT(listed_by_python(rewritten(input)), testing::Each(testing::EndsWith(year)));
  }
  setenv("SOURCE_DATE_EPOCH", "12h", 1);
  EXPECT_THAT(test::error_of([&] { rewritten(input); }), HasSubstr("SOURCE_DATE_EPOCH is '12h'"));
}

TEST_F(RewriteWheel, AFailureLeavesNoFile) {
  const Wheel input(write(demo_files({{"b.py", ""}})));
  EXPECT_EQ(test::error_of([&] { rewritten(input, {demo_name, {}, {{"b.py", "demo/a.py"}}}); }),
            "two members would both be named demo/a.py");
  EXPECT_THROW(rewritten(input, {demo_name, {{"b.py", {{1, 1, "beyond the end"}}}}}), Error);
  EXPECT_FALSE(fs::exists(output_folder()));
}

}  // namespace
}  // namespace wheelyard::wheel
