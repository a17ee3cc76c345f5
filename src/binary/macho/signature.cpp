#include "binary/macho/signature.hpp"

#include <algorithm>

#include "base/io/hash.hpp"

namespace wheelyard::binary::macho {
namespace {

constexpr uint64_t magic_embedded = 0xfade0cc0;
constexpr uint64_t magic_directory = 0xfade0c02;
constexpr unsigned log_page_size = 12;
constexpr uint64_t signed_page_size = 1 << log_page_size;
constexpr uint64_t hash_size = 32;
constexpr uint64_t directory_offset = 24;  // after the outer header and its one entry, aligned
constexpr uint64_t directory_header_size = 88;

uint64_t page_count(const Signing& signing) {
  return align_up(signing.code_size, signed_page_size) / signed_page_size;
}

uint64_t hashes_offset(const Signing& signing) {
  return align_up(directory_offset + directory_header_size + signing.identifier.size() + 1, 16);
}

}  // namespace

uint64_t signature_size(const Signing& signing) {
  return hashes_offset(signing) + page_count(signing) * hash_size;
}

std::string sign(const ByteSource& code, const Signing& signing) {
  constexpr uint64_t version_with_segment = 0x20400;
  constexpr uint64_t ad_hoc_by_linker = 0x20002;
  constexpr uint64_t hash_sha256 = 2;
  std::string blob;
  const auto put = [&](size_t width, std::initializer_list<uint64_t> values) {
    for (const uint64_t value : values) blob += encode_uint(value, width, Endian::big);
  };
  const uint64_t size = signature_size(signing);
  put(4, {magic_embedded, size, 1, 0, directory_offset, 0});
  put(4, {magic_directory, size - directory_offset, version_with_segment, ad_hoc_by_linker});
  put(4, {hashes_offset(signing) - directory_offset, directory_header_size, 0, page_count(signing), signing.code_size});
  put(1, {hash_size, hash_sha256, 0, log_page_size});
  blob.append(24, '\0');  // spare fields, a scatter list, a team and a 64-bit size
  put(8, {signing.text_offset, signing.text_size, signing.program ? 1U : 0U});
  blob += signing.identifier;
  blob.resize(hashes_offset(signing));

  constexpr uint64_t piece_size = 256 * signed_page_size;
  for (uint64_t offset = 0; offset < signing.code_size; offset += piece_size) {
    const std::string piece = code.read(offset, std::min(piece_size, signing.code_size - offset), "its content");
    for (size_t page = 0; page < piece.size(); page += signed_page_size) {
      blob += sha256(std::string_view(piece).substr(page, signed_page_size));
    }
  }
  return blob;
}

OldSignature read_signature(std::string_view bytes) {
  constexpr uint64_t slot_entitlements = 5;
  constexpr uint64_t slot_certificate = 0x10000;
  constexpr uint64_t empty_blob_size = 8;
  constexpr size_t max_identifier = 255;
  const auto word = [&](uint64_t at) {
    return at + 4 <= bytes.size() ? decode_uint(bytes.substr(at, 4), Endian::big) : 0;
  };
  OldSignature old;
  if (word(0) != magic_embedded) return old;
  for (uint64_t i = 0, entry = 12; i < word(8) && entry < bytes.size(); ++i, entry += 8) {
    const uint64_t slot = word(entry);
    const uint64_t blob = word(entry + 4);
    if ((slot == slot_entitlements || slot == slot_certificate) && word(blob + 4) > empty_blob_size)
      old.has_certificate_or_entitlements = true;
    if (slot != 0 || word(blob) != magic_directory || blob + word(blob + 20) >= bytes.size()) continue;
    const std::string_view text = bytes.substr(blob + word(blob + 20), max_identifier);
    old.identifier = text.substr(0, text.find('\0'));
  }
  return old;
}

}  // namespace wheelyard::binary::macho
