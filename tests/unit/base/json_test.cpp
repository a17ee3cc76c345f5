#include "base/text/json.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.hpp"

namespace wheelyard {

TEST(Json, ReadsWhatTheLibraryReads) {
  for (const char* text : {"null", "[]", "{}", R"("a\u00e9")", R"([1, -2, 3.5, true, 18446744073709551615])",
                           R"({"z": {"y": [{}, []]}, "a": 1, "z": 2, "": null})"}) {
    EXPECT_EQ(parse_json(text, "it").dump(), Json::parse(text).dump());
  }
  for (const char* text : {"", "[1,]", "{} x", "1e999", "]]]["}) {
    EXPECT_THAT(test::error_of([&] { parse_json(text, "it"); }), testing::StartsWith("it is not valid JSON"));
    EXPECT_TRUE(json_or_null(text).is_null());
  }
}

TEST(Json, HasALimitOnDepth) {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(100), "it").is_array());
  EXPECT_TRUE(parse_json(R"("\")" + nested(200) + "\"", "it").is_string());
  EXPECT_THAT(test::error_of([&] { parse_json(R"(["\\", )" + nested(100) + "]", "it"); }),
              testing::StartsWith("it is nested more than 100 deep"));
}

}  // namespace wheelyard
