#include "zip/header_faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/bytes.hpp"
#include "base/text/text.hpp"
#include "zip/records.hpp"

namespace wheelyard::zip {
namespace {

// The field may hold only the values that the header leaves to it. A local one may also repeat both sizes.
bool is_needless_zip64(const HeaderFields& header, std::string_view values) {
  if (values.empty() || header.size == in_zip64 || header.compressed_size == in_zip64 || header.offset == in_zip64)
    return false;
  return header.offset || values != encode_uint(header.size, 8) + encode_uint(header.compressed_size, 8);
}

std::string extra_field_fault(const HeaderFields& header) {
  constexpr uint16_t unicode_path_id = 0x7075;
  constexpr size_t unicode_path_start = 5;
  std::set<uint16_t> seen;
  for (ByteCursor fields(header.extra, "an extra field"); fields.remaining() >= 4;) {
    const uint16_t id = fields.u16();
    const uint16_t size = fields.u16();
    if (size > fields.remaining()) return "has an extra field that is cut short";
    const std::string_view values = fields.take(size);
    if (!seen.insert(id).second) return fmt::format("has the extra field {:#x} twice", id);
    if (id == zip64_extra_id && is_needless_zip64(header, values))
      return "has true 32-bit sizes, and a ZIP64 field that does not fit them";
    if (id == unicode_path_id && size > unicode_path_start && values.substr(unicode_path_start) != header.name)
      return "has an extra field that gives it another name";
  }
  return "";
}

}  // namespace

std::string header_fault(const HeaderFields& header) {
  constexpr unsigned newest_version = 63;
  constexpr uint16_t patch_or_encryption_flags = 1 << 5 | 1 << 6;
  const unsigned version = header.version_needed & 255;
  if (version > newest_version)
    return fmt::format("asks for version {}.{} of the zip format", version / 10, version % 10);
  if ((header.flags & patch_or_encryption_flags) != 0) return "marks it as a patch, or as encrypted";
  const bool is_ascii = std::ranges::all_of(header.name, [](unsigned char c) { return c < 0x80; });
  if (!is_ascii && ((header.flags & utf8_flag) == 0 || !is_utf8(header.name)))
    return "has a name that is neither ASCII nor marked as UTF-8";
  return extra_field_fault(header);
}

}  // namespace wheelyard::zip
