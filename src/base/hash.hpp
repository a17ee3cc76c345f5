#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"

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

}  // namespace wheelyard
