#pragma once

// Patching a deflate stream without compressing it again.
//
// A deflate block refers back at most 32 KiB. So a block that holds no changed byte, and starts at least 32 KiB after
// the last one, inflates to the same bytes in the patched stream as in the original, and its bits can be copied. Only
// the stretches around each edit are compressed afresh.

#include <optional>
#include <vector>

#include "base/patch.hpp"
#include "zip/stream.hpp"

namespace wheelyard::zip {

// Content is read, hashed and compressed in pieces of at most this size. It is fixed, so that the output does not
// depend on the number of threads.
inline constexpr uint64_t max_piece_size = 2 << 20;

// A range of the new content, and where its compressed form comes from.
struct Piece {
  enum class Kind {
    compress,
    copy,     // copy the bits from `first_bit` to `end_bit`, which include the `covered` pieces that follow
    covered,  // already written by the `copy` piece before it; it only has to be hashed
  };
  Kind kind = Kind::compress;
  uint64_t offset = 0;
  uint64_t length = 0;
  uint64_t first_bit = 0;
  std::optional<uint64_t> end_bit;  // if unset, to the end of the stream
};

// The pieces of content that is all new. There is at least one.
std::vector<Piece> plan_fresh(uint64_t size);
// The pieces of the stream's content after the patch. There is at least one.
std::vector<Piece> plan_splice(const IndexedStream& stream, const Patch& patch);

}  // namespace wheelyard::zip
