#pragma once

// Cryptographic hashes, computed by OpenSSL.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/io/file.hpp"

struct evp_md_ctx_st;

namespace wheelyard {

// An incremental hash. Digests are raw bytes; see to_hex and to_base64url.
class Hasher {
 public:
  enum class Kind { sha256, sha384, sha512, md5 };

  explicit Hasher(Kind kind = Kind::sha256);
  void update(std::string_view bytes);
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);
std::string sha256(const ByteSource& source);
std::string sha256_hex(std::string_view bytes);
std::string file_sha256_hex(const fs::path& path);
std::string hmac_sha256(std::string_view key, std::string_view message);
std::string digest_of(const ByteSource& source, Hasher::Kind kind);

// Puts a line with the text's SHA-256 before it, so that a damaged cache file is treated as missing.
std::string with_checksum(std::string_view text);
// The reverse. Returns nothing if the checksum does not match.
std::optional<std::string_view> without_checksum(std::string_view stored);

}  // namespace wheelyard
