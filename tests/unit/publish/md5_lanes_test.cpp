#include "store/md5_lanes.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/io/hash.hpp"
#include "base/text/text.hpp"

namespace wheelyard::publish {

TEST(Md5Lanes, AgreeWithOpenSslAtEveryLengthOfPaddingAndInEveryLane) {
  std::mt19937 random(1);
  std::string bytes(100'000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  const MemorySource source(bytes);
  for (size_t round = 0; round < 130; ++round) {
    std::vector<SliceSource> slices;
    for (size_t lane = 0; lane <= round % md5_lane_count; ++lane) {
      slices.emplace_back(source, random() % 1000, lane == 0 ? round : random() % 99'000);
    }
    const std::vector<std::string> digests = md5_side_by_side(slices);
    ASSERT_EQ(digests.size(), slices.size());
    for (size_t lane = 0; lane < slices.size(); ++lane) {
      EXPECT_EQ(to_hex(digests[lane]), to_hex(digest_of(slices[lane], Hasher::Kind::md5))) << slices[lane].size();
    }
  }
}

}  // namespace wheelyard::publish
