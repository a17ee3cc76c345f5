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

// Known before the hashes are, because the load commands hold it and are hashed themselves.
uint64_t signature_size(const Signing& signing);
std::string sign(const ByteSource& code, const Signing& signing);

struct OldSignature {
  std::string identifier;
  bool grants_more = false;  // it has a certificate or entitlements
};

// Gives what it can of a damaged one, which is about to be replaced anyway.
OldSignature read_signature(std::string_view bytes);

}  // namespace wheelyard::binary::macho
