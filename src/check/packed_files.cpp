#include "check/packed_files.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>

#include "base/text/posix_path.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::check {

bool is_for_any_system(const JudgedWheel& wheel) {
  return contains(wheel.wheel.name().platforms, "any");
}

bool is_for_unknown_system(const JudgedWheel& wheel) {
  static const Strings known = {"any", "*linux*", "android*", "win*", "macosx*"};
  return std::ranges::none_of(wheel.wheel.name().platforms,
                              [](const std::string& platform) { return matches_any(known, platform); });
}

std::string start_of(const JudgedWheel& wheel, const wheel::Member& member) {
  constexpr uint64_t length = 256;
  if (member.damage) return "";
  // Opening a large member that the cache knew would inflate all of it.
  const zip::Entry& entry = *member.entry;
  std::shared_ptr<const ByteSource> content = wheel.wheel.archive().raw(entry);
  if (entry.method == zip::Method::deflated) {
    content = zip::open_stream(
        std::make_shared<zip::IndexedStream>(zip::IndexedStream{content, entry.size, {zip::Checkpoint{}}}));
  }
  return content->read(0, std::min(entry.size, length), "its start");
}

bool starts_like_code(std::string_view start) {
  using enum binary::Format;
  return binary::has_binary_magic(start, elf) || binary::has_binary_magic(start, pe) ||
         binary::has_binary_magic(start, macho) || start.starts_with(std::string_view("\0asm", 4));
}

bool is_lfs_pointer(const JudgedWheel& wheel, const wheel::Member& member) {
  // Its three lines differ only in their endings and in the digits of the size.
  constexpr uint64_t shortest = 120;
  constexpr uint64_t longest = 150;
  return member.entry->size >= shortest && member.entry->size <= longest &&
         start_of(wheel, member).starts_with("version https://git-lfs.github.com/spec/");
}

bool is_named_as_library(const JudgedWheel& wheel, const std::string& path) {
  const bool has_name = is_for_any_system(wheel) ? wheel::has_library_name(path, binary::Format::macho) ||
                                                       wheel::has_library_name(path, binary::Format::pe)
                                                 : wheel::has_library_name(path, wheel.format);
  if (!has_name) return false;
  const std::string name = posix::name_of(path);
  const size_t at = name.rfind(".so.");
  return name.ends_with(".so") || at == std::string::npos ||
         name.find_first_not_of("0123456789.", at + 3) == std::string::npos;
}

bool is_test_data(std::string_view path) {
  return mentions_any(path, {"/test/", "/tests/", "/testdata/", "/test_data/", "/fixtures/"});
}

}  // namespace wheelyard::check
