#include "zip/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "base/error.hpp"

namespace wheelyard::zip {
namespace {

// Small enough to stay in the processor's cache between inflating and hashing.
constexpr size_t scan_piece_size = 256 << 10;

void slide_window(std::string& window, std::string_view piece) {
  window += piece.substr(piece.size() - std::min(piece.size(), window_size));
  window.erase(0, window.size() - std::min(window.size(), window_size));
}

class StreamReader final : public ByteSource {
 public:
  explicit StreamReader(std::shared_ptr<const IndexedStream> stream) : stream_(std::move(stream)) {}

  uint64_t size() const override { return stream_->size; }

  void read_into(uint64_t offset, std::span<char> out) const override {
    check_range(offset, out.size(), size(), "read");
    if (out.empty()) return;
    Cursor cursor = take_cursor(offset);
    std::string skipped(std::min<uint64_t>(scan_piece_size, offset - cursor.offset), '\0');
    while (cursor.offset < offset) {
      cursor.fill(std::span(skipped).first(std::min<uint64_t>(skipped.size(), offset - cursor.offset)));
    }
    cursor.fill(out);

    const std::scoped_lock lock(mutex_);
    idle_.push_front(std::move(cursor));
    if (idle_.size() > max_idle_cursors) idle_.pop_back();
  }

 private:
  // Idle inflaters are kept, so that a sequential read does not start again from a checkpoint.
  static constexpr size_t max_idle_cursors = 16;

  struct Cursor {
    std::unique_ptr<Inflater> inflater;
    uint64_t offset;

    void fill(std::span<char> out) {
      if (inflater->read(out) != out.size()) throw Error("the compressed data changed while it was being read");
      offset += out.size();
    }
  };

  Cursor take_cursor(uint64_t offset) const {
    const Checkpoint& checkpoint =
        *(std::ranges::upper_bound(stream_->checkpoints, offset, {}, &Checkpoint::offset) - 1);
    std::unique_lock lock(mutex_);
    auto best = idle_.end();
    for (auto cursor = idle_.begin(); cursor != idle_.end(); ++cursor) {
      const uint64_t to_beat = best == idle_.end() ? checkpoint.offset : best->offset;
      if (cursor->offset >= to_beat && cursor->offset <= offset) best = cursor;
    }
    if (best == idle_.end()) {
      lock.unlock();
      return {make_inflater(*stream_->compressed, checkpoint), checkpoint.offset};
    }
    Cursor cursor = std::move(*best);
    idle_.erase(best);
    return cursor;
  }

  std::shared_ptr<const IndexedStream> stream_;
  mutable std::mutex mutex_;
  mutable std::list<Cursor> idle_;
};

}  // namespace

std::shared_ptr<const IndexedStream> scan_stream(std::shared_ptr<const ByteSource> compressed, uint64_t size,
                                                 uint64_t spacing, const Consumer& consume, Engine engine) {
  auto stream = std::make_shared<IndexedStream>(IndexedStream{std::move(compressed), size, {Checkpoint{}}});
  std::string buffer(std::min<uint64_t>({scan_piece_size, spacing, size + 1}), '\0');
  // Each stretch is inflated from its checkpoint by a new inflater, so the content's CRC also verifies the checkpoints.
  while (true) {
    Checkpoint next = stream->checkpoints.back();
    const auto inflater = make_inflater(*stream->compressed, next, engine);
    for (size_t count = buffer.size(); count == buffer.size();) {
      if (next.offset - stream->checkpoints.back().offset >= spacing) inflater->stop_at_block_end();
      count = inflater->read(buffer);
      next.offset += count;
      if (next.offset > size) throw Error(fmt::format("it holds more than the {} bytes that it declares", size));
      consume({buffer.data(), count});
      slide_window(next.window, {buffer.data(), count});
    }
    next.bit = inflater->end_bit();
    if (inflater->reached_final_block()) {
      if (next.offset != size) throw Error(fmt::format("it holds {} bytes but declares {}", next.offset, size));
      if ((next.bit + 7) / 8 != stream->compressed->size()) {
        throw Error(fmt::format("its compressed data takes {} bytes but declares {}", (next.bit + 7) / 8,
                                stream->compressed->size()));
      }
      return stream;
    }
    next.window.shrink_to_fit();
    stream->checkpoints.push_back(std::move(next));
  }
}

std::shared_ptr<const ByteSource> open_stream(std::shared_ptr<const IndexedStream> stream) {
  return std::make_shared<StreamReader>(std::move(stream));
}

}  // namespace wheelyard::zip
