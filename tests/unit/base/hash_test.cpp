#include "base/io/hash.hpp"

#include <gtest/gtest.h>

#include "base/io/background_hasher.hpp"
#include "base/text/text.hpp"

namespace wheelyard {

TEST(Hash, InTheBackgroundIsTheSame) {
  constexpr size_t batch = BackgroundHasher::batch_size;
  for (const bool use_thread : {false, true}) {
    for (const size_t piece_size : {size_t{0}, size_t{700'001}, batch, 2 * batch + 1}) {
      std::string all;
      BackgroundHasher hasher(use_thread);
      for (char piece = 0; piece < 14; ++piece) {
        hasher.update(std::string(piece_size, piece));
        all.append(piece_size, piece);
      }
      EXPECT_EQ(hasher.finish(), sha256(all)) << piece_size;
    }
  }
}

TEST(Hash, MatchesPublishedVectors) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_hex(digest_of(MemorySource("abc"), Hasher::Kind::md5)), "900150983cd24fb0d6963f7d28e17f72");
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

}  // namespace wheelyard
