#pragma once

// Checks the signatures of a Mach-O file as the kernel does: each page must have the hash that the signature lists.
// Who signed it does not matter to the loader.

#include <string>
#include <string_view>

#include "binary/binary.hpp"
#include "binary/macho/image.hpp"

namespace wheelyard::binary::macho {

// The SHA-256 of each 4 KiB of a file, which is what most signatures list. They are taken while the file streams by, so
// that a compressed one need not be inflated again.
class PageHashes {
 public:
  void update(std::string_view piece);
  // Empty unless the range is one whole page that has streamed by.
  std::string_view find(uint64_t offset, uint64_t size) const;

 private:
  std::string hashes_;
  std::string partial_page_;
};

// Follows the file's name. Empty if the signature is right, or if there is none and the architecture needs none.
std::string signature_fault(const Image& image, const ByteSource& slice, const PageHashes& known = {},
                            uint64_t slice_offset = 0);
// Sets `signature_fault` in each slice of `binary`, which was read from `source`.
void verify_signatures(const ByteSource& source, const PageHashes& known, Binary& binary);

}  // namespace wheelyard::binary::macho
