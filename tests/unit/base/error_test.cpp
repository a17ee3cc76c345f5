#include "base/error.hpp"

#include <gtest/gtest.h>

namespace wheelyard {
namespace {

TEST(Error, KeepsItsCauseApartFromItsContexts) {
  Error error("a: b is missing");
  error.add_context("lib.so", "first hint");
  error.add_context("x.whl", "second hint");
  const Error copy = error;
  EXPECT_STREQ(copy.what(), "x.whl: lib.so: a: b is missing");
  EXPECT_STREQ(copy.cause(), "a: b is missing");
  EXPECT_EQ(copy.hint(), "first hint");
}

}  // namespace
}  // namespace wheelyard
