#pragma once

// The constants of the zip format (PKWARE's APPNOTE.TXT) that the reader and the writer share.

#include <cstdint>

namespace wheelyard::zip {

inline constexpr uint32_t local_header_signature = 0x04034b50;
inline constexpr uint32_t central_header_signature = 0x02014b50;
inline constexpr uint32_t end_signature = 0x06054b50;
inline constexpr uint32_t end64_signature = 0x06064b50;
inline constexpr uint32_t locator64_signature = 0x07064b50;

inline constexpr uint64_t local_header_size = 30;
inline constexpr uint16_t zip64_extra_id = 1;
inline constexpr uint16_t utf8_flag = 1 << 11;
inline constexpr uint8_t unix_system = 3;

// A field with this value has its real one in a ZIP64 record.
inline constexpr uint32_t in_zip64 = 0xffffffff;

enum class Method : uint16_t { stored = 0, deflated = 8 };

}  // namespace wheelyard::zip
