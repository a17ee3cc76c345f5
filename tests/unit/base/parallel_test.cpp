#include "base/os/parallel.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <numeric>

#include "support/errors.hpp"

namespace wheelyard {

TEST(Parallel, ThrowsTheEarliestFailure) {
  const auto fail_from_ten = [](size_t i) {
    if (i >= 10) throw Error(std::to_string(i));
  };
  EXPECT_EQ(test::error_of([&] { parallel_for(1000, 8, fail_from_ten); }), "10");
}

TEST(Parallel, PipelineConsumesInOrderWithinItsWindow) {
  std::vector<size_t> order;
  std::atomic<int> alive = 0;
  ordered_pipeline(500, 8, 3, [&](size_t i) {
    EXPECT_LE(++alive, 3);
    return [&, i] {
      order.push_back(i);
      --alive;
    };
  });
  std::vector<size_t> expected(500);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
}

TEST(Parallel, PipelineStopsWhenAConsumerFails) {
  const auto produce = [](size_t i) {
    return [i] {
      if (i == 7) throw Error("full");
    };
  };
  EXPECT_EQ(test::error_of([&] { ordered_pipeline(500, 8, 2, produce); }), "full");
}

}  // namespace wheelyard
