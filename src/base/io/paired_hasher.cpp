#include "base/io/paired_hasher.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/io/sha256_blocks.hpp"

namespace wheelyard {
namespace {

// Where the threads of all PairedHashers meet.
class HashMeeting {
 public:
  static HashMeeting& get() {
    static HashMeeting meeting;
    return meeting;
  }

  void count_streams(int change) {
    const std::scoped_lock lock(mutex_);
    streams_ += change;
    changed_.notify_all();
  }

  void absorb(sha256_blocks::Work work) {
    std::unique_lock lock(mutex_);
    if (Batch* other = std::exchange(waiting_, nullptr)) {
      lock.unlock();
      sha256_blocks::absorb(work, other->work);
      lock.lock();
      other->is_done = true;
      return changed_.notify_all();
    }
    Batch own{work};
    waiting_ = &own;
    changed_.wait_for(lock, patience, [&] { return waiting_ != &own || streams_ < 2; });
    if (waiting_ != &own) return changed_.wait(lock, [&] { return own.is_done; });
    waiting_ = nullptr;
    lock.unlock();
    sha256_blocks::absorb(work);
  }

 private:
  // About as long as another thread takes to inflate a batch on a busy machine. It bounds what a stalled one can cost.
  static constexpr std::chrono::milliseconds patience{10};

  struct Batch {
    sha256_blocks::Work work;
    bool is_done = false;
  };

  std::mutex mutex_;
  std::condition_variable changed_;
  int streams_ = 0;
  Batch* waiting_ = nullptr;
};

}  // namespace

PairedHasher::PairedHasher() : state_(sha256_blocks::first_state()) {
  if (!sha256_blocks::is_supported()) plain_.emplace();
  HashMeeting::get().count_streams(1);
}

PairedHasher::~PairedHasher() {
  HashMeeting::get().count_streams(-1);
}

void PairedHasher::update(std::string_view bytes) {
  using sha256_blocks::block_size;
  if (plain_) return plain_->update(bytes);
  size_ += bytes.size();
  if (!tail_.empty()) {
    const size_t taken = std::min(bytes.size(), block_size - tail_.size());
    tail_ += bytes.substr(0, taken);
    if (tail_.size() < block_size) return;
    sha256_blocks::absorb({state_, tail_});
    bytes.remove_prefix(taken);
  }
  const sha256_blocks::Work work{state_, bytes.substr(0, bytes.size() - bytes.size() % block_size)};
  if (bytes.size() >= batch_size) {
    HashMeeting::get().absorb(work);
  } else {
    sha256_blocks::absorb(work);
  }
  tail_ = bytes.substr(work.blocks.size());
}

std::string PairedHasher::finish() {
  if (plain_) return plain_->finish();
  std::string last = tail_ + '\x80';
  last.resize(align_up(last.size() + 8, sha256_blocks::block_size) - 8);
  sha256_blocks::absorb({state_, last + encode_uint(size_ * 8, 8, Endian::big)});
  std::string digest;
  for (const uint32_t word : state_) digest += encode_uint(word, 4, Endian::big);
  return digest;
}

std::string paired_sha256(const ByteSource& source) {
  PairedHasher hasher;
  for_each_piece(source, [&](std::string_view piece) { hasher.update(piece); }, PairedHasher::batch_size);
  return hasher.finish();
}

}  // namespace wheelyard
