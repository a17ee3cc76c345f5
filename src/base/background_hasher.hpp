#pragma once

#include <future>

#include "base/hash.hpp"

namespace wheelyard {

// SHA-256 of a stream. For a long one, another thread does the hashing, so that producing it and hashing it
// overlap.
class BackgroundHasher {
 public:
  explicit BackgroundHasher(bool worth_a_thread) : worth_a_thread_(worth_a_thread) {}

  void update(std::string_view bytes) {
    if (!worth_a_thread_) return hasher_.update(bytes);
    filling_ += bytes;
    if (filling_.size() < batch_size) return;
    if (pending_.valid()) pending_.get();
    hashing_.swap(filling_);
    filling_.clear();
    pending_ = std::async(std::launch::async, [this] { hasher_.update(hashing_); });
  }

  std::string finish() {
    if (pending_.valid()) pending_.get();
    hasher_.update(filling_);
    return hasher_.finish();
  }

 private:
  static constexpr size_t batch_size = 4 << 20;

  bool worth_a_thread_;
  Hasher hasher_;
  std::string filling_;
  std::string hashing_;
  std::future<void> pending_;  // last, so that it is waited for before the buffers go
};

}  // namespace wheelyard
