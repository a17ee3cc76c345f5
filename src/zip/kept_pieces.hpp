#pragma once

// The compressed pieces of one member, kept in a ContentCache. Each piece is an entry. One more entry, the summary, has
// the CRCs and the digest, so that a member whose pieces are all there is written without reading its content.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "zip/content_cache.hpp"
#include "zip/splice.hpp"

namespace wheelyard::zip {

struct ContentKey {
  std::string text;  // the same only for the same content; empty if the content is not to be cached
  // Given the SHA-256 of what was really compressed: whether that is what `text` stands for. A file can change between
  // the making of its key and its compression.
  std::function<bool(const std::string& sha256)> is_true;
};

// Each piece may be asked for on another thread.
class KeptPieces {
 public:
  struct Summary {
    std::vector<uint32_t> piece_crcs;
    uint32_t crc = 0;
    std::string sha256;
  };

  // The cache must outlive this.
  KeptPieces(const ContentCache& cache, ContentKey key, int level, size_t count);

  // Null unless this content has been compressed before.
  const Summary* summary() const { return is_known_ ? &summary_ : nullptr; }
  // With a summary. A piece that the cache has lost is compressed again.
  std::string compressed(size_t index, const std::function<std::string()>& read_content) const;

  // Without a summary: compresses each piece, and then completes the summary.
  std::string compress(size_t index, std::string_view content);
  void finish(uint32_t crc, const std::string& sha256);

 private:
  std::string piece_key(size_t index) const;
  std::string compress_and_keep(size_t index, std::string_view content) const;

  const ContentCache& cache_;
  ContentKey key_;
  int level_;
  Summary summary_;
  bool is_known_ = false;
};

}  // namespace wheelyard::zip
