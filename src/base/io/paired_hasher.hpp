#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/io/hash.hpp"

namespace wheelyard {

// SHA-256 of a long stream, at about half the processor time while other threads hash such streams too.
//
// Each of x86's SHA instructions waits for the one before, so a core hashes two streams nearly as fast as one. OpenSSL
// has no function for that. A thread with a batch therefore waits a moment for another, and one of them hashes both.
// On other processors this is a Hasher.
class PairedHasher {
 public:
  // An `update` of this size is worth the wait.
  static constexpr size_t batch_size = 2 << 20;

  PairedHasher();
  ~PairedHasher();
  PairedHasher(const PairedHasher&) = delete;
  PairedHasher& operator=(const PairedHasher&) = delete;

  void update(std::string_view bytes);
  std::string finish();

 private:
  std::optional<Hasher> plain_;
  std::array<uint32_t, 8> state_{};
  uint64_t size_ = 0;
  std::string tail_;  // less than a block
};

std::string paired_sha256(const ByteSource& source);

}  // namespace wheelyard
