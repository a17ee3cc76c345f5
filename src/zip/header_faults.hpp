#pragma once

// What pip or uv refuses in a member's local header or in its entry of the central directory, although the member can
// be read.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wheelyard::zip {

// As they are stored: ZIP64 values are not resolved, and the name is not decoded.
struct HeaderFields {
  uint16_t version_needed = 0;
  uint16_t flags = 0;
  uint64_t compressed_size = 0;
  uint64_t size = 0;
  std::optional<uint64_t> offset;  // only the central directory has it
  std::string_view name;
  std::string_view extra;
};

// Continues a sentence whose subject is the header. Empty if there is no fault.
std::string header_fault(const HeaderFields& header);

}  // namespace wheelyard::zip
