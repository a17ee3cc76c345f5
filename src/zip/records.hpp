#pragma once

// The headers and end records of a zip archive (PKWARE's APPNOTE.TXT): their constants, and how they are encoded.

#include <string>

#include "zip/archive.hpp"

namespace wheelyard::zip {

inline constexpr uint32_t local_header_signature = 0x04034b50;
inline constexpr uint32_t central_header_signature = 0x02014b50;
inline constexpr uint32_t end_signature = 0x06054b50;
inline constexpr uint32_t end64_signature = 0x06064b50;
inline constexpr uint32_t locator64_signature = 0x07064b50;

inline constexpr uint64_t local_header_size = 30;
inline constexpr uint16_t zip64_extra_id = 1;
inline constexpr uint16_t descriptor_flag = 8;
inline constexpr uint16_t utf8_flag = 1 << 11;
inline constexpr uint8_t unix_system = 3;

// A field with this value has its real one in a ZIP64 record.
inline constexpr uint32_t in_zip64 = 0xffffffff;

// Its length depends only on the name and `size`, so it can be written first and corrected after the data.
std::string local_header(const Entry& entry);
std::string central_header(const Entry& entry);
std::string end_records(uint64_t count, uint64_t directory_offset, uint64_t directory_size);

}  // namespace wheelyard::zip
