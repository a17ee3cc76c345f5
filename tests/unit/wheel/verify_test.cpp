#include "wheel/verify.hpp"

#include "unit/wheel/fixture.hpp"

namespace wheelyard::wheel {
namespace {

using Verify = WheelTest;

TEST_F(Verify, AWheelNeedsOneDistInfoWithBothFiles) {
  const std::pair<Files, const char*> table[] = {
      {{{"a.py", ""}}, "it has no .dist-info folder"},
      {{{"a/demo-1.0.dist-info/METADATA", ""}}, "it has no .dist-info folder"},
      {demo_files({{"other-2.dist-info/METADATA", ""}}), "it has more than one .dist-info folder"},
      {{{metadata_path, ""}}, "it has no demo-1.0.dist-info/WHEEL"},
      {{{wheel_file_path, ""}}, "it has no demo-1.0.dist-info/METADATA"},
  };
  for (const auto& [files, message] : table) {
    const fs::path path = write(files);
    EXPECT_THAT(test::error_of([&] { Wheel{path}; }), HasSubstr(path.string() + ": " + message));
  }
}

TEST_F(Verify, RecordMustDescribeEachFile) {
  const std::string content = "a = 1\n";
  const std::string hash = "sha256=" + to_base64url(sha256(content));
  const std::string sha512 = "sha512=" + to_base64url(digest_of(MemorySource(content), Hasher::Kind::sha512));
  const std::pair<std::string, Strings> table[] = {
      {"demo/a.py," + hash + ",6\n", {}},
      {"demo/a.py," + hash + "=,6\n", {}},
      {"demo/a.py," + hash + ",\n", {}},
      {"demo\\a.py," + hash + ",6\r\n", {}},
      {"demo/a.py," + sha512 + ",6\n", {}},
      {"demo/,,\ndemo/a.py," + hash + ",6\n", {}},
      {"", {"RECORD does not list demo/a.py"}},
      {record_row("demo/a.py", "a = 2\n"), {"RECORD has the wrong hash for demo/a.py"}},
      {"demo/a.py,sha512=AAAA,6\n", {"RECORD has the wrong hash for demo/a.py"}},
      {"demo/a.py,,\n", {"RECORD has the wrong hash for demo/a.py"}},
      {"demo/a.py," + hash + ",7\n", {"RECORD has the wrong size for demo/a.py"}},
      {record_row("demo/b.py", content),
       {"RECORD lists demo/b.py, which is not in the wheel", "RECORD does not list demo/a.py"}},
  };
  for (const auto& [rows, faults] : table) {
    Files files = demo_files();
    files[record_path] = replace_all(files[record_path], record_row("demo/a.py", content), rows);
    files[record_path + ".jws"] = "a signature is never listed";
    EXPECT_EQ(verify(Wheel(write(files))), faults) << rows;
  }
}

TEST_F(Verify, AMissingOrMalformedRecordIsOneFault) {
  Files files = demo_files({{record_path, "a,b,c,d\n"}});
  EXPECT_THAT(verify(Wheel(write(files))), ElementsAre(testing::StartsWith("RECORD is malformed: ")));
  files.erase(record_path);
  EXPECT_THAT(verify(Wheel(write(files))), ElementsAre("RECORD is missing"));
}

TEST_F(Verify, TheFileNameMustAgreeWithTheMetadata) {
  const auto wheel_file = [](const std::string& text) { return Files{{wheel_file_path, text}}; };
  const struct {
    std::string name;
    Files files;
    Strings faults;
  } table[] = {
      {"Demo-1.0.0-py3-none-any.whl"},
      {"demo-1.0-7-py3-none-any.whl"},
      {"demo-1.0-py2.py3-none-any.whl", wheel_file("Wheel-Version: 1.9\nTag: py3-none-any\nTag: py2-none-any\n")},
      {"other-1.0-py3-none-any.whl",
       {},
       {"the file name has the name 'other' but METADATA has 'demo'",
        "the file name has the name 'other' but the .dist-info folder has 'demo-1.0.dist-info'"}},
      {"demo-1.0+cpu-py3-none-any.whl",
       {},
       {"the file name has the version '1.0+cpu' but METADATA has '1.0'",
        "the file name has the version '1.0+cpu' but the .dist-info folder has 'demo-1.0.dist-info'"}},
      {"demo-1.0-py3-none-win32.whl", {}, {"the file name has the tags 'py3-none-win32' but WHEEL has 'py3-none-any'"}},
      {demo_name,
       wheel_file("Wheel-Version: 1.0\nBuild: 2\nTag: py3-none-any\n"),
       {"the file name has the build tag '' but WHEEL has '2'"}},
      {demo_name,
       wheel_file("Wheel-Version: 1.0\nTag: nonsense\n"),
       {"the file name has the tags 'py3-none-any' but WHEEL has 'nonsense'"}},
      {demo_name,
       wheel_file("Wheel-Version: 2.0\nTag: py3-none-any\n"),
       {"WHEEL has the Wheel-Version '2.0', not 1.x"}},
  };
  for (const auto& row : table)
    EXPECT_EQ(verify(Wheel(write(demo_files(row.files), row.name))), row.faults) << row.name;
}

TEST_F(Verify, ADamagedMemberIsAnErrorThatNamesIt) {
  const fs::path path = write(demo_files(), demo_name, zip::Method::stored);
  write_file_atomic(path, replace_all(read_file(path), "a = 1", "a = 2"));
  EXPECT_THAT(test::error_of([&] { verify(Wheel(path)); }), HasSubstr(demo_name + ": demo/a.py: its CRC is"));
}

}  // namespace
}  // namespace wheelyard::wheel
