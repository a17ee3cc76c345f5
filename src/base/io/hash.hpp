#pragma once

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

// For a cached text, so that damage is a miss: a line with its SHA-256, then the text.
std::string with_checksum(std::string_view text);
// That text again; nothing if it is damaged.
std::optional<std::string_view> without_checksum(std::string_view stored);

}  // namespace wheelyard
