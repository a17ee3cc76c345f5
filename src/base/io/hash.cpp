#include "base/io/hash.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard {
namespace {

void check_openssl(bool succeeded) {
  if (!succeeded)
    throw Error("OpenSSL could not compute a hash", "check that its configuration allows SHA-256 and MD5");
}

// Looked up once: OpenSSL 3 takes a global lock for each implicit lookup.
const EVP_MD* digest_algorithm(Hasher::Kind kind) {
  if (kind == Hasher::Kind::md5) return EVP_md5();
  if (kind == Hasher::Kind::sha384) return EVP_sha384();
  if (kind == Hasher::Kind::sha512) return EVP_sha512();
  static const EVP_MD* const sha = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return sha;
}

}  // namespace

Hasher::Hasher(Kind kind) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check_openssl(context_ && EVP_DigestInit_ex(context_.get(), digest_algorithm(kind), nullptr) == 1);
}

void Hasher::update(std::string_view bytes) {
  check_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Hasher::finish() {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  check_openssl(EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), &size) == 1);
  return digest.substr(0, size);
}

std::string sha256(std::string_view bytes) {
  Hasher hasher;
  hasher.update(bytes);
  return hasher.finish();
}

std::string digest_of(const ByteSource& source, Hasher::Kind kind) {
  Hasher hasher(kind);
  for_each_piece(source, [&](std::string_view piece) { hasher.update(piece); });
  return hasher.finish();
}

std::string sha256(const ByteSource& source) {
  return digest_of(source, Hasher::Kind::sha256);
}

std::string sha256_hex(std::string_view bytes) {
  return to_hex(sha256(bytes));
}

std::string file_sha256_hex(const fs::path& path) {
  return to_hex(sha256(InputFile(path)));
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(32, '\0');
  check_openssl(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                     reinterpret_cast<const unsigned char*>(message.data()), message.size(),
                     reinterpret_cast<unsigned char*>(digest.data()), nullptr) != nullptr);
  return digest;
}

std::string with_checksum(std::string_view text) {
  return sha256_hex(text) + "\n" + std::string(text);
}

std::optional<std::string_view> without_checksum(std::string_view stored) {
  const size_t end = stored.find('\n');
  if (end == std::string_view::npos || stored.substr(0, end) != sha256_hex(stored.substr(end + 1))) return std::nullopt;
  return stored.substr(end + 1);
}

}  // namespace wheelyard
