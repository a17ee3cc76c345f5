#include "wheel/contents.hpp"

#include <algorithm>

#include "unit/wheel/fixture.hpp"

namespace wheelyard::wheel {
namespace {

using binary::Format;
using ScanWheel = WheelTest;

TEST(Contents, ThePlatformTagsTellTheFormat) {
  const std::pair<std::string, Format> table[] = {
      {"manylinux_2_28_x86_64", Format::elf},  {"any", Format::elf},
      {"win32.win_arm64", Format::pe},         {"macosx_11_0_arm64.macosx_10_9_x86_64", Format::macho},
      {"win_amd64.linux_x86_64", Format::elf},
  };
  for (const auto& [tag, format] : table) {
    EXPECT_EQ(format_of(packaging::WheelName::parse("a-1-py3-none-" + tag + ".whl")), format) << tag;
  }
}

TEST(Contents, EachSystemHasItsLibraryNames) {
  const std::pair<const char*, std::vector<Format>> table[] = {
      {"a/libx.so", {Format::elf, Format::macho}},
      {"libx.so.1.2", {Format::elf, Format::macho}},
      {"libx.so.txt", {}},
      {"x.so.1/readme", {}},
      {"libx.dylib", {Format::macho}},
      {"X.framework/Versions/A/X", {Format::macho}},
      {"AX.framework/Versions/A/X", {}},
      {"X.DLL", {Format::pe}},
      {"x.cp312-win_amd64.pyd", {Format::pe}},
  };
  for (const auto& [path, formats] : table) {
    for (const Format format : {Format::elf, Format::pe, Format::macho}) {
      EXPECT_EQ(has_library_name(path, format), contains(formats, format)) << path;
    }
  }
}

TEST_F(ScanWheel, EveryMemberIsHashedAndCanBeOpenedAgain) {
  const Files files = demo_files({{"empty", ""}, {"large", std::string(600'000, 'x') + "end"}});
  for (const zip::Method method : {zip::Method::stored, zip::Method::deflated}) {
    const Wheel wheel(write(files, demo_name, method));
    const Contents contents = scan(wheel, {});
    ASSERT_EQ(contents.members.size(), files.size());
    for (const Member& member : contents.members) {
      const std::string& content = files.at(member.name());
      EXPECT_EQ(member.sha256, sha256(content)) << member.name();
      EXPECT_TRUE(contents.open(member)->read(0, content.size(), "all") == content) << member.name();
    }
  }
}

TEST_F(ScanWheel, AMalformedBinaryIsAnErrorOnlyWhereItWouldBeLoaded) {
  const std::string library = run_checked(
      {.argv = {"sh", "-ec", "gcc -shared -nostdlib -x c /dev/null -o lib; cat lib"}, .folder = TempDir().path()});
  const std::string cut_short = library.substr(0, 100);
  const struct {
    std::string member, content, platform, outcome;
  } table[] = {
      {"libx.so", library, "linux_x86_64", "read as a binary"},
      {"no-suffix", library, "linux_x86_64", "read as a binary"},
      {"libx.so", library, "win_amd64", "plain data"},
      {"libx.so", "INPUT(libx.so.1)", "linux_x86_64", "plain data"},
      {"x.py", "MZ = 1", "win_amd64", "plain data"},
      {"sample.bin", cut_short, "linux_x86_64", "sample.bin starts like a binary but is treated as data: the program"},
      {"libx.so", cut_short, "linux_x86_64", "libx.so is malformed: the program header table"},
      {"demo-1.0.data/scripts/x", cut_short, "linux_x86_64", "scripts/x is malformed: the program header table"},
  };
  for (const auto& row : table) {
    const Wheel wheel(write(demo_files({{row.member, row.content}}), "demo-1.0-py3-none-" + row.platform + ".whl"));
    std::string outcome;
    const std::string error = test::error_of([&] {
      const Contents contents = scan(wheel, {.binaries = binary::Exports::all});
      const bool is_binary = std::ranges::find(contents.members, row.member, &Member::name)->binary != nullptr;
      outcome = !contents.warnings.empty() ? join(contents.warnings, "\n")
                : is_binary                ? "read as a binary"
                                           : "plain data";
    });
    EXPECT_THAT(outcome.empty() ? error : outcome, HasSubstr(row.outcome)) << row.member;
  }
}

}  // namespace
}  // namespace wheelyard::wheel
