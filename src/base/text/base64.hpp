#pragma once

// Decoding Base64.

#include <optional>
#include <string>
#include <string_view>

namespace wheelyard {

// Takes both alphabets, with or without padding. Nothing if the text is not Base64.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace wheelyard
