#include "binary/dispatch.hpp"

#include "unit/binary/fixture.hpp"

namespace wheelyard::binary {
namespace {

TEST(Dispatch, TheFirstBytesTellTheFormat) {
  using namespace std::string_view_literals;
  const std::pair<std::string_view, std::optional<Format>> table[] = {
      {"\177ELF\2\1\1\0"sv, Format::elf},
      {"MZ", Format::pe},
      {"\xcf\xfa\xed\xfe", Format::macho},
      {"\xce\xfa\xed\xfe", Format::macho},
      {"\xca\xfe\xba\xbe\0\0\0\2"sv, Format::macho},
      {"\xca\xfe\xba\xbf\0\0\0\2"sv, Format::macho},
      {"\xca\xfe\xba\xbe\0\0\0\x34"sv, std::nullopt},  // a Java class
      {"\xca\xfe\xba\xbe", std::nullopt},
      {"\177EL", std::nullopt},
      {"!<arch>\n", std::nullopt},
      {"", std::nullopt},
  };
  for (const auto& [head, expected] : table) {
    for (const Format format : {Format::elf, Format::pe, Format::macho}) {
      EXPECT_EQ(has_binary_magic(head, format), format == expected) << to_hex(head);
      EXPECT_EQ(has_binary_magic(MemorySource(std::string(head)), format), format == expected) << to_hex(head);
    }
  }
}

TEST(Dispatch, AnUnknownFormatIsRefused) {
  EXPECT_EQ(test::error_of([] { parse("#!/bin/sh\necho hello\n"); }), "it is not an ELF file");
  EXPECT_EQ(test::error_of([] { edited("#!/bin/sh\necho hello\n", {.soname = "x"}); }), "it is not an ELF file");
}

TEST(Platform, OneProcessLoadsOnlyItsOwnKind) {
  const Platform process{.machine = 62};
  const std::tuple<const char*, Platform, bool> table[] = {
      {"the same", {.machine = 62}, true},
      {"the GNU ABI", {.machine = 62, .os_abi = 3}, true},
      {"FreeBSD's ABI", {.machine = 62, .os_abi = 9}, false},
      {"another machine", {.machine = 183}, false},
      {"another class", {.bits = 32, .machine = 62}, false},
      {"another byte order", {.endian = Endian::big, .machine = 62}, false},
      {"another format", {.machine = 62, .format = Format::pe}, false},
  };
  for (const auto& [what, other, expected] : table) {
    EXPECT_EQ(process.can_load(other), expected) << what;
    EXPECT_EQ(other.can_load(process), expected) << what;
  }
}

TEST(SearchPath, RunpathHidesRpath) {
  EXPECT_EQ(Binary{}.search_path(), Strings{});
  EXPECT_EQ(Binary{.rpath = "a:b"}.search_path(), (Strings{"a", "b"}));
  EXPECT_EQ((Binary{.rpath = "a", .runpath = "c"}.search_path()), Strings{"c"});
  EXPECT_EQ((Binary{.rpath = "a", .runpath = ""}.search_path()), Strings{});
}

}  // namespace
}  // namespace wheelyard::binary
