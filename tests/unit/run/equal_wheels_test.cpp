#include "run/steps/equal_wheels.hpp"

#include <gtest/gtest.h>

#include "base/text/text.hpp"
#include "zip/writer.hpp"

namespace wheelyard::run {
namespace {

struct PureBuild {
  std::string code = "x = 1\n";
  std::string line_end = "\n";
  unsigned mode = 0644;
  int64_t time = 0;
};

fs::path write_pure_wheel(const fs::path& folder, const PureBuild& build) {
  fs::path path = folder / "a-1-py3-none-any.whl";
  AtomicFile file(path);
  zip::Writer writer(file);
  const auto add = [&](const std::string& name, const std::string& text) {
    writer.add({name, build.mode, zip::to_dos_time(build.time)}, std::make_shared<MemorySource>(text));
  };
  add("a.py", build.code);
  add("a-1.dist-info/METADATA", replace_all("Metadata-Version: 2.1\nName: a\nVersion: 1\n", "\n", build.line_end));
  add("a-1.dist-info/WHEEL", replace_all("Wheel-Version: 1.0\nTag: py3-none-any\n", "\n", build.line_end));
  add("a-1.dist-info/RECORD", std::to_string(build.time));
  writer.finish();
  file.commit();
  return path;
}

TEST(EqualWheels, OnlyWhatIsInstalledCounts) {
  const struct {
    PureBuild other;
    bool is_same;
    bool is_same_from_windows;
  } table[] = {
      {{.time = 1'700'000'000}, true, true}, {{.line_end = "\r\n"}, false, true},   {{.mode = 0755}, false, true},
      {{.code = "x = 2\n"}, false, false},   {{.code = "x = 1\r\n"}, false, false},
  };
  const TempDir folder;
  const fs::path first = write_pure_wheel(folder.path() / "first", {});
  for (const auto& row : table) {
    SCOPED_TRACE(&row - table);
    const fs::path other = write_pure_wheel(folder.path() / "other", row.other);
    EXPECT_EQ(install_same_files(first, other, false), row.is_same);
    EXPECT_EQ(install_same_files(first, other, true), row.is_same_from_windows);
  }
}

}  // namespace
}  // namespace wheelyard::run
