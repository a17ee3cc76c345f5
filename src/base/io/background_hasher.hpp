#pragma once

#include <future>
#include <optional>

#include "base/io/paired_hasher.hpp"

namespace wheelyard {

// SHA-256 of a stream. For a long one, another thread does the hashing, so that producing it and hashing it
// overlap.
class BackgroundHasher {
 public:
  explicit BackgroundHasher(bool worth_a_thread) {
    if (!worth_a_thread) return;
    paired_.emplace();
    filling_.reserve(batch_size);
    hashing_.reserve(batch_size);
  }

  void update(std::string_view bytes) {
    if (!paired_) return plain_.update(bytes);
    while (filling_.size() + bytes.size() >= batch_size) {
      const size_t room = batch_size - filling_.size();
      filling_ += bytes.substr(0, room);
      bytes.remove_prefix(room);
      if (pending_.valid()) pending_.get();
      hashing_.swap(filling_);
      filling_.clear();
      pending_ = std::async(std::launch::async, [this] { paired_->update(hashing_); });
    }
    filling_ += bytes;
  }

  std::string finish() {
    if (!paired_) return plain_.finish();
    if (pending_.valid()) pending_.get();
    paired_->update(filling_);
    std::string digest = paired_->finish();
    paired_.reset();  // so that nobody waits for it
    return digest;
  }

 private:
  static constexpr size_t batch_size = PairedHasher::batch_size;

  Hasher plain_;
  std::optional<PairedHasher> paired_;
  std::string filling_;
  std::string hashing_;
  std::future<void> pending_;  // last, so that it is waited for before the buffers go
};

}  // namespace wheelyard
