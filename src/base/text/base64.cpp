#include "base/text/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>

namespace wheelyard {

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits(text.substr(0, text.find_last_not_of('=') + 1));
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  const size_t size = digits.size() * 3 / 4;
  digits.append((4 - digits.size() % 4) % 4, '=');
  std::string bytes(digits.size(), '\0');
  const int decoded =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()), static_cast<int>(digits.size()));
  if (decoded < 0) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

}  // namespace wheelyard
