#include "binary/macho/verification.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/io/hash.hpp"

namespace wheelyard::binary::macho {
namespace {

constexpr uint64_t streamed_page_size = 4096;
constexpr uint64_t sha256_size = 32;

struct CodeDirectory {
  uint64_t code_size = 0;
  uint64_t page_size = 0;
  std::string_view hashes;
};

// A signature may have a directory for each of several kinds of hash. Nothing if none is for SHA-256, as in files for
// macOS before 10.11, or if its pages are not of a usual size.
std::optional<CodeDirectory> sha256_directory(std::string_view signature) {
  constexpr uint64_t first_alternate_slot = 0x1000;
  constexpr uint64_t alternate_slots = 5;
  constexpr uint64_t type_sha256 = 2;
  const auto field = [&](uint64_t at, uint64_t width = 4) {
    return decode_uint(slice(signature, at, width, "a field"), Endian::big);
  };
  if (field(0) != 0xfade0cc0) throw Error("it does not start like one");
  bool has_directory = false;
  for (uint64_t i = 0; i < field(8); ++i) {
    const uint64_t slot = field(12 + 8 * i);
    const uint64_t at = field(16 + 8 * i);
    if ((slot != 0 && slot - first_alternate_slot >= alternate_slots) || field(at) != 0xfade0c02) continue;
    has_directory = true;
    const uint64_t log_page_size = field(at + 39, 1);
    if (field(at + 37, 1) != type_sha256 || log_page_size < 12 || log_page_size > 16) continue;
    return CodeDirectory{field(at + 32), uint64_t{1} << log_page_size,
                         slice(signature, at + field(at + 16), field(at + 28) * sha256_size, "the list of hashes")};
  }
  if (!has_directory) throw Error("it has no code directory");
  return std::nullopt;
}

}  // namespace

void PageHashes::update(std::string_view piece) {
  while (!piece.empty()) {
    std::string_view page = piece.substr(0, streamed_page_size - partial_page_.size());
    piece.remove_prefix(page.size());
    if (page.size() < streamed_page_size) page = partial_page_.append(page);
    if (page.size() < streamed_page_size) return;
    hashes_ += sha256(page);
    partial_page_.clear();
  }
}

std::string_view PageHashes::find(uint64_t offset, uint64_t size) const {
  const uint64_t at = offset / streamed_page_size * sha256_size;
  if (size != streamed_page_size || offset % streamed_page_size != 0 || at >= hashes_.size()) return {};
  return std::string_view(hashes_).substr(at, sha256_size);
}

std::string signature_fault(const Image& image, const ByteSource& slice, const PageHashes& known,
                            uint64_t slice_offset) {
  const Command* command = image.find(lc_code_signature);
  if (command == nullptr) return image.cpu == cpu_arm64 ? "has no signature" : "";
  std::string signature;
  std::optional<CodeDirectory> directory;
  try {
    signature = slice.read(command->field(8), command->field(12), "it");
    directory = sha256_directory(signature);
  } catch (const Error& error) {
    return fmt::format("has a damaged signature ({})", error.what());
  }
  if (!directory) return "";
  const auto [code_size, page_size, hashes] = *directory;
  if (code_size != command->field(8) || hashes.size() / sha256_size != align_up(code_size, page_size) / page_size)
    return "was changed after it was signed (the signature is for a file of another size)";
  for (uint64_t offset = 0; offset < code_size; offset += page_size) {
    const uint64_t size = std::min(page_size, code_size - offset);
    std::string hash(known.find(slice_offset + offset, size));
    if (hash.empty()) hash = sha256(slice.read(offset, size, "a page"));
    if (hash != hashes.substr(offset / page_size * sha256_size, sha256_size))
      return fmt::format("was changed after it was signed (the page at offset {:#x} has another hash)", offset);
  }
  return "";
}

void verify_signatures(const ByteSource& source, const PageHashes& known, Binary& binary) {
  const std::vector<Slice> slices = slices_of(source);
  for (size_t i = 0; i < slices.size(); ++i) {
    Binary& code = binary.slices.empty() ? binary : binary.slices[i];
    // Code for iOS is signed with the app that it goes into.
    if (!code.loadable || !code.terms.other_system.empty()) continue;
    const SliceSource view(source, slices[i].offset, slices[i].size);
    if (const auto image = Image::parse(view))
      code.terms.signature_fault = signature_fault(*image, view, known, slices[i].offset);
  }
}

}  // namespace wheelyard::binary::macho
