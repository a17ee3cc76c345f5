#pragma once

// Making a deflate stream out of parts. Every part starts and ends on a byte boundary and stands on its own, so parts
// can be made in any order, on any thread, and joined by concatenation.

#include <optional>
#include <string>
#include <string_view>

#include "zip/stream.hpp"

namespace wheelyard::zip {

uint32_t update_crc(uint32_t crc, std::string_view bytes);

// The content of a whole stream, or nothing unless it is valid and holds exactly `size` bytes.
std::optional<std::string> inflate_whole(std::string_view compressed, size_t size);

// Compresses `content` at a level from 0 to 9. Only a `last` part ends the stream.
std::string deflate_part(std::string_view content, int level, bool last);

// Passes on the blocks in bits [first_bit, end_bit) of another stream, unchanged. The content before them must be the
// same as in that stream, as far as they refer back. Without `end_bit` the part runs to the stream's end, and is last.
void copy_part(const ByteSource& stream, uint64_t first_bit, std::optional<uint64_t> end_bit, const Consumer& consume);

}  // namespace wheelyard::zip
