#pragma once

// Makes a deflate stream out of parts. Every part starts and ends on a byte boundary and is independent of the others,
// so parts can be made on any thread and then concatenated.

#include <optional>
#include <string>
#include <string_view>

#include "zip/stream.hpp"

namespace wheelyard::zip {

uint32_t update_crc(uint32_t crc, std::string_view bytes);

// The content of a whole stream, or nothing unless it is valid and holds exactly `size` bytes.
std::optional<std::string> inflate_whole(std::string_view compressed, size_t size);

// Whether deflate would gain under 1% on these bytes, as on the GPU code that fills most of a CUDA library. This test
// takes a twentieth of the time of compressing them.
bool is_incompressible(std::string_view bytes);

// Compresses `content` at a level from 0 to 9. Only a `last` part ends the stream.
std::string deflate_part(std::string_view content, int level, bool last);

// Copies the blocks in bits [first_bit, end_bit) of another stream. They may refer to the 32 KiB of content before
// them, which must be the same in the new stream. Without `end_bit` the part runs to the end, and ends the stream.
void copy_part(const ByteSource& stream, uint64_t first_bit, std::optional<uint64_t> end_bit, const Consumer& consume);

}  // namespace wheelyard::zip
