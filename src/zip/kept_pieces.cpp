#include "zip/kept_pieces.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "base/packed.hpp"
#include "zip/deflate.hpp"

namespace wheelyard {
WHEELYARD_FIELDS(zip::KeptPieces::Summary, piece_crcs, crc, sha256);
}

namespace wheelyard::zip {
namespace {

// libdeflate may be a shared library, which cannot be asked for its version. So it is known by what it makes of a
// sample with long matches, short ones and noise.
uint32_t compressor_mark(int level) {
  std::string sample;
  for (uint32_t state = 1; sample.size() < 100'000;) {
    state = state * 1'664'525 + 1'013'904'223;
    const size_t distance = 1 + (state >> 8) % (sample.size() % 20'000 + 1);
    if (state >> 30 == 0 && distance <= sample.size()) {
      sample += sample.substr(sample.size() - distance, 3 + (state >> 24) % (sample.size() < 50'000 ? 6 : 60));
    } else {
      sample += static_cast<char>((state >> 16) % (sample.size() < 70'000 ? 24 : 256));
    }
  }
  return update_crc(0, deflate_part(sample, level, true));
}

}  // namespace

KeptPieces::KeptPieces(const ContentCache& cache, ContentKey key, int level, size_t count)
    : cache_(cache), key_(std::move(key)), level_(level) {
  key_.text = fmt::format("level {} of {}: {}", level, compressor_mark(level), key_.text);
  auto known = unpacked<Summary>(cache_.get(ContentCache::Part::compressed, key_.text));
  is_known_ = known && known->piece_crcs.size() == count;
  summary_ = is_known_ ? std::move(*known) : Summary{std::vector<uint32_t>(count), 0, ""};
}

std::string KeptPieces::compressed(size_t index, const std::function<std::string()>& read_content) const {
  if (auto kept = cache_.get(ContentCache::Part::compressed, piece_key(index))) return std::move(*kept);
  const std::string content = read_content();
  if (update_crc(0, content) != summary_.piece_crcs[index])
    throw Error("a file changed while it was being compressed", "try again");
  return compress_and_keep(index, content);
}

std::string KeptPieces::compress(size_t index, std::string_view content) {
  summary_.piece_crcs[index] = update_crc(0, content);
  return compress_and_keep(index, content);
}

void KeptPieces::finish(uint32_t crc, const std::string& sha256) {
  summary_.crc = crc;
  summary_.sha256 = sha256;
  if (key_.is_true(sha256)) cache_.put(ContentCache::Part::compressed, key_.text, packed(summary_));
}

// With the CRC in it, a piece of a file that changed meanwhile does not replace the right one.
std::string KeptPieces::piece_key(size_t index) const {
  return fmt::format("piece {} with the CRC {}, {}", index, summary_.piece_crcs[index], key_.text);
}

std::string KeptPieces::compress_and_keep(size_t index, std::string_view content) const {
  std::string part = deflate_part(content, level_, index + 1 == summary_.piece_crcs.size());
  cache_.put(ContentCache::Part::compressed, piece_key(index), part);
  return part;
}

}  // namespace wheelyard::zip
