#pragma once

// SHA-256 of a stream, computed on a second thread so that producing the bytes and hashing them overlap.

#include <future>
#include <string>
#include <string_view>

#include "base/io/hash.hpp"

namespace wheelyard {

class BackgroundHasher {
 public:
  static constexpr size_t batch_size = 2 << 20;

  // For a short stream a thread costs more than it saves. Without `use_thread` this is a plain Hasher.
  explicit BackgroundHasher(bool use_thread) : use_thread_(use_thread) {
    if (!use_thread) return;
    filling_.reserve(batch_size);
    hashing_.reserve(batch_size);
  }

  void update(std::string_view bytes) {
    if (!use_thread_) return hasher_.update(bytes);
    while (filling_.size() + bytes.size() >= batch_size) {
      const size_t room = batch_size - filling_.size();
      filling_ += bytes.substr(0, room);
      bytes.remove_prefix(room);
      if (pending_.valid()) pending_.get();
      hashing_.swap(filling_);
      filling_.clear();
      pending_ = std::async(std::launch::async, [this] { hasher_.update(hashing_); });
    }
    filling_ += bytes;
  }

  std::string finish() {
    if (pending_.valid()) pending_.get();
    hasher_.update(filling_);
    return hasher_.finish();
  }

 private:
  bool use_thread_;
  Hasher hasher_;
  std::string filling_;
  std::string hashing_;
  std::future<void> pending_;  // declared last, so its destructor waits for the thread before the buffers are freed
};

}  // namespace wheelyard
