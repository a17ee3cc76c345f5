// The names that a binary passes to dlopen are nowhere listed. The best evidence is the strings in its data.

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "binary/elf/elf.hpp"
#include "binary/elf/image.hpp"

namespace wheelyard::binary::elf {
namespace {

constexpr size_t max_file_name = 255;
constexpr size_t max_named_libraries = 2000;

bool is_file_name_character(char c) {
  return is_letter_or_digit(c) || c == '_' || c == '-' || c == '+' || c == '.';
}

// The name around the ".so" at `at`, if it ends a string or a format goes on from it, as in "liba.so.%d".
std::string library_name_at(std::string_view bytes, size_t at) {
  size_t start = at;
  size_t end = at + 3;
  while (start > 0 && at - start < max_file_name && is_file_name_character(bytes[start - 1])) --start;
  while (end < bytes.size() && end - at < max_file_name && (is_digit(bytes[end]) || bytes[end] == '.')) ++end;
  if (start == at || end == bytes.size() || (bytes[end] != '\0' && bytes[end] != '%')) return "";
  std::string name(bytes.substr(start, end - start));
  if (start == 0 || bytes[start - 1] != '%') return name;
  // A format also gives part of the stem, as in "liba_%s.so". With "lib%s.so" it could be any library.
  constexpr size_t shortest_stem = 5;
  size_t first = start - 1;
  while (first > 0 && at - first < max_file_name && is_file_name_character(bytes[first - 1])) --first;
  const std::string stem(bytes.substr(first, start - 1 - first));
  return stem.size() < shortest_stem ? "" : stem + "*" + name.substr(1);
}

}  // namespace

Strings named_libraries(const ByteSource& source) {
  constexpr uint64_t piece_size = 4 << 20;
  const Image image(source);
  std::set<std::string> names;
  uint64_t bytes_left = source.size();  // bounds the work if sections overlap
  for (const Section& section : image.sections) {
    // That leaves out the loader's string table, in which names stay behind when they are changed.
    if (section.type != sht::progbits || !section.is_loaded() || (section.flags & shf_execinstr) != 0) continue;
    if (section.offset > source.size() || section.size > std::min(bytes_left, source.size() - section.offset)) continue;
    bytes_left -= section.size;
    for (uint64_t start = 0; start < section.size; start += piece_size) {
      // A name may reach into the piece before or after.
      const uint64_t before = std::min<uint64_t>(start, max_file_name);
      const uint64_t length = std::min<uint64_t>(section.size - start, piece_size + max_file_name);
      const std::string bytes = source.read(section.offset + start - before, before + length, "a section");
      for (size_t at = bytes.find(".so", before); at < before + piece_size; at = bytes.find(".so", at + 1)) {
        const std::string name = library_name_at(bytes, at);
        if (!name.empty() && names.size() < max_named_libraries) names.insert(name);
      }
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace wheelyard::binary::elf
