#include "base/text/time.hpp"

#include <gtest/gtest.h>

#include "base/os/system.hpp"

namespace wheelyard {

TEST(Time, ParsesEverySpellingOfOneMoment) {
  for (const char* text : {"2001-09-09T01:46:40Z", "2001-09-09T01:46:40.123Z", "2001-09-09T01:46:40.999999999999Z",
                           "2001-09-09T01:46:40", "2001-09-09T01:46:40UTC", "2001-09-09 01:46:40+00:00",
                           "2001-09-08T20:16:40-05:30", "2001-09-09T03:46:40.5+0200", "2001-09-09t01:46:40z"}) {
    EXPECT_EQ(parse_time(text), 1'000'000'000) << text;
  }
  EXPECT_EQ(parse_time("9999-12-31T23:59:59Z"), 253'402'300'799);
}

TEST(Time, RefusesWhatIsNotATime) {
  for (const char* text :
       {"", "2001-09-09", "2001-02-30T00:00:00Z", "2001-09-09T25:00:00Z", "Sun, 09 Sep 2001 01:46:40 GMT"}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
}

TEST(Time, Formats) {
  EXPECT_EQ(format_utc(1'000'000'000), "2001-09-09T01:46:40Z");
  EXPECT_EQ(format_utc(1'000'000'000, "%Y%m%dT%H%M%SZ"), "20010909T014640Z");
  EXPECT_EQ(format_utc(-1, "%Y-%m-%d %H:%M UTC"), "1969-12-31 23:59 UTC");
  EXPECT_EQ(format_utc(INT64_MAX), "9999-12-31T23:59:59Z");
}

}  // namespace wheelyard
