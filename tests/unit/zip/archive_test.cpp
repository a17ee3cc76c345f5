#include "zip/archive.hpp"

#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "zip/directory.hpp"
#include "zip/records.hpp"
#include "zip/writer.hpp"

namespace wheelyard::zip {
namespace {

using testing::HasSubstr;

std::string archive_of(const std::vector<std::pair<std::string, std::string>>& members, unsigned threads = 1) {
  const TempDir folder;
  AtomicFile file(folder.path() / "a.zip");
  Writer writer(file, {.threads = threads});
  for (const auto& [name, content] : members) writer.add({name}, std::make_shared<MemorySource>(content));
  writer.finish();
  file.commit();
  return read_file(folder.path() / "a.zip");
}

std::string fault_in(const std::string& bytes) {
  return test::error_of([&] {
    const Archive archive(std::make_shared<MemorySource>(bytes));
    for (const Entry& entry : archive.entries()) archive.read(entry);
  });
}

// Overwrites a 32-bit field of the last central header.
std::string with_field(std::string bytes, size_t offset, uint32_t value) {
  return bytes.replace(bytes.rfind("PK\1\2") + offset, 4, encode_uint(value, 4));
}

}  // namespace

TEST(Archive, ReadsWhatTheWriterWrote) {
  const Archive archive(std::make_shared<MemorySource>(archive_of({{"a/caf\xc3\xa9", "text"}, {"empty", ""}})));
  EXPECT_EQ(archive.read(*archive.find("a/caf\xc3\xa9")), "text");
  EXPECT_EQ(archive.read(*archive.find("empty")), "");
  EXPECT_EQ(archive.find("a"), nullptr);
}

TEST(Archive, EveryCutIsAnError) {
  const std::string bytes = archive_of({{"a", "one"}, {"b", "two"}});
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THAT(fault_in(bytes.substr(0, size)), HasSubstr("cut short"));
}

TEST(Archive, RefusesPathsThatLeave) {
  for (const char* name : {"../x", "a/../../x", "/etc/x", "C:x", "a\\..\\x", "a/.."}) {
    EXPECT_THAT(fault_in(archive_of({{name, ""}})), HasSubstr("leaves the archive")) << name;
  }
  EXPECT_THAT(fault_in(archive_of({{"a\nb", ""}})), HasSubstr("a%0Ab holds a control character"));
  EXPECT_EQ(fault_in(archive_of({{"a..b/..c", ""}})), "(no error)");
}

TEST(Archive, RefusesDuplicatesHoweverSpelt) {
  EXPECT_THAT(fault_in(archive_of({{"a/b", ""}, {"a/./b", ""}})), HasSubstr("twice"));
}

TEST(Archive, RefusesFieldsThatLie) {
  const std::string bytes = archive_of({{"a", std::string(1000, 'a')}, {"b", std::string(1000, 'b')}});
  EXPECT_THAT(fault_in(with_field(bytes, 16, 1)), HasSubstr("b: its CRC is"));
  EXPECT_THAT(fault_in(with_field(bytes, 20, 5000)), HasSubstr("b overlaps the central directory"));
  EXPECT_THAT(fault_in(with_field(bytes, 20, 3)), HasSubstr("b: the compressed data ends before"));
  EXPECT_THAT(fault_in(with_field(bytes, 24, 999)), HasSubstr("b: it holds more than the 999 bytes"));
  EXPECT_THAT(fault_in(with_field(bytes, 24, 1001)), HasSubstr("b: it holds 1000 bytes but declares 1001"));
  EXPECT_THAT(fault_in(with_field(bytes, 24, 1 << 30)), HasSubstr("cannot hold"));
  EXPECT_THAT(fault_in(with_field(bytes, 42, 0)), HasSubstr("overlaps"));
}

TEST(Archive, DecodesCodePage437) {
  EXPECT_EQ(decode_name("caf\x82 \xdb"), "caf\xc3\xa9 \xe2\x96\x88");
}

TEST(Writer, GivesTheSameBytesAtAnyThreadCount) {
  std::string large;
  for (int i = 0; large.size() < 2 * max_piece_size + 5; ++i) large += std::to_string(i % 9973);
  EXPECT_TRUE(archive_of({{"a", "x"}, {"large", large}}, 1) == archive_of({{"a", "x"}, {"large", large}}, 7));
}

TEST(Writer, TimesAreHeldToTheFormatsRange) {
  EXPECT_EQ(to_dos_time(-5), 0x00210000U);
  EXPECT_EQ(to_dos_time(1'700'000'000), 43U << 25 | 11U << 21 | 14U << 16 | 22U << 11 | 13U << 5 | 10U);
  EXPECT_EQ(to_dos_time(int64_t{1} << 40) >> 25, 127U);
}

}  // namespace wheelyard::zip
