#include "base/io/hash.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/io/background_hasher.hpp"
#include "base/os/parallel.hpp"
#include "base/text/text.hpp"

namespace wheelyard {
namespace {

std::string bytes_to_hash(size_t size) {
  std::mt19937_64 random(size);
  std::string bytes;
  while (bytes.size() < size) bytes += encode_uint(random(), 8);
  return bytes.substr(0, size);
}

}  // namespace

TEST(Hash, InTheBackgroundIsTheSame) {
  std::string all;
  BackgroundHasher hasher(true);
  for (char piece = 0; piece < 14; ++piece) {
    hasher.update(std::string(700'001, piece));
    all.append(700'001, piece);
  }
  EXPECT_EQ(hasher.finish(), sha256(all));
}

TEST(Hash, MatchesPublishedVectors) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

TEST(PairedHasher, AgreesWithOpenSslWhereverTheStreamIsCut) {
  const std::string bytes = bytes_to_hash(200);
  for (size_t size = 0; size <= bytes.size(); ++size) {
    PairedHasher hasher;
    for (size_t at = 0, piece = size % 7; at < size; at += piece, piece += 9) {
      hasher.update(bytes.substr(0, size).substr(at, piece));
    }
    EXPECT_EQ(to_hex(hasher.finish()), sha256_hex(bytes.substr(0, size))) << size;
  }
}

TEST(PairedHasher, KeepsTheStreamsOfSeveralThreadsApart) {
  const std::string bytes = bytes_to_hash(PairedHasher::batch_size + 5000);
  const PairedHasher stalled;
  parallel_for(5, 5, [&](size_t stream) {
    PairedHasher paired;
    Hasher plain;
    for (size_t batch = 0; batch < 2 + stream; ++batch) {
      const std::string_view piece = std::string_view(bytes).substr(batch + 777 * stream);
      paired.update(piece);
      plain.update(piece);
    }
    EXPECT_EQ(to_hex(paired.finish()), to_hex(plain.finish())) << stream;
  });
}

}  // namespace wheelyard
