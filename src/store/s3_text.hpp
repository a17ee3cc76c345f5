#pragma once

// The little that is needed of the texts that AWS's services exchange.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wheelyard::store {

// The raw content of each <name> element. Those that S3 and STS send have no attributes, and do not nest in themselves.
std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name);
// The text of the first, with entities decoded; empty if there is none.
std::string xml_text(std::string_view xml, std::string_view name);

// Seconds since 1970 of "2026-12-25T08:00:00.000Z", or of the same with an offset.
std::optional<int64_t> parse_time(std::string_view text);

}  // namespace wheelyard::store
