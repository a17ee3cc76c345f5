#include "binary/device/expand.hpp"

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::binary::device {
namespace {

// One zstd block.
constexpr uint64_t first_prefix = 128 << 10;

class ZstdPrefix {
 public:
  explicit ZstdPrefix(std::string_view stored) : input_{stored.data(), stored.size(), 0} {
    // A context keeps its buffers, which would otherwise be mapped and cleared again for each of thousands of entries.
    thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    context_ = context.get();
    ZSTD_DCtx_reset(context_, ZSTD_reset_session_only);
    // A HIP bundle's window is as large as the bundle, up to 128 MiB. Only the part that is expanded is ever touched.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, 28);
  }

  void extend(std::string& content, size_t size) {
    const size_t had = content.size();
    content.resize(size);
    ZSTD_outBuffer output{content.data(), size, had};
    const size_t status = ZSTD_decompressStream(context_, &output, &input_);
    if (ZSTD_isError(status) != 0) throw Error(fmt::format("its zstd data is damaged: {}", ZSTD_getErrorName(status)));
    content.resize(output.pos);
  }

 private:
  ZSTD_DCtx* context_;
  ZSTD_inBuffer input_;
};

std::string lz4_prefix(std::string_view stored, size_t size) {
  std::string content(size, '\0');
  const int count = LZ4_decompress_safe_partial(stored.data(), content.data(), static_cast<int>(stored.size()),
                                                static_cast<int>(size), static_cast<int>(size));
  if (count < 0) throw Error("its LZ4 data is damaged");
  content.resize(count);
  return content;
}

}  // namespace

void Budget::count_expanded(uint64_t bytes) {
  if (bytes > bytes_left_) throw Error("it expands to far more than any real device code");
  bytes_left_ -= bytes;
}

void Budget::count_entry() {
  // cuBLASLt has some 6,000.
  constexpr uint64_t max_entries = 200'000;
  if (++entries_ > max_entries) throw Error(fmt::format("the file has over {} entries, the limit", max_entries));
}

void expand_until(const Payload& payload, Budget& budget, const std::function<bool(std::string_view)>& is_enough) {
  if (payload.compression == Compression::none) {
    is_enough(payload.stored);
    return;
  }
  std::optional<ZstdPrefix> zstd;
  if (payload.compression == Compression::zstd) zstd.emplace(payload.stored);
  const uint64_t limit = std::min(payload.expanded_size, max_expanded_prefix);
  std::string content;
  for (uint64_t size = std::min(limit, first_prefix);; size = std::min(limit, 2 * size)) {
    budget.count_expanded(size - content.size());
    if (zstd) {
      zstd->extend(content, size);
    } else {
      content = lz4_prefix(payload.stored, size);
    }
    if (content.size() < size && payload.stored.size() < max_stored_prefix) {
      throw Error(fmt::format("it expands to {} bytes but declares {}", content.size(), payload.expanded_size));
    }
    if (is_enough(content) || content.size() < size || size == limit) return;
  }
}

std::string name_at(std::string_view text, size_t offset) {
  constexpr size_t max_name_size = 1024;
  text = text.substr(std::min(offset, text.size()), max_name_size);
  const auto is_in_name = [](char c) {
    return is_letter_or_digit(c) || std::string_view("_$.:+-").find(c) != std::string_view::npos;
  };
  return {text.begin(), std::ranges::find_if_not(text, is_in_name)};
}

}  // namespace wheelyard::binary::device
