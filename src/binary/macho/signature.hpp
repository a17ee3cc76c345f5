#pragma once

// Ad-hoc signatures, in the form that linkers write: one code directory with the SHA-256 of each 4 KiB of the slice up
// to the signature itself. A Mac with Apple silicon kills a process that maps a page whose hash is wrong.

#include "base/bytes.hpp"

namespace wheelyard::binary::macho {

struct Signing {
  std::string identifier;
  uint64_t code_size = 0;
  uint64_t text_offset = 0;
  uint64_t text_size = 0;
  bool program = false;
};

// The load commands hold the size and are themselves hashed, so it must be known before signing.
uint64_t signature_size(const Signing& signing);
std::string sign(const ByteSource& code, const Signing& signing);

struct OldSignature {
  std::string identifier;
  bool has_certificate_or_entitlements = false;
};

// Never throws: a damaged signature is about to be replaced anyway.
OldSignature read_signature(std::string_view bytes);

}  // namespace wheelyard::binary::macho
