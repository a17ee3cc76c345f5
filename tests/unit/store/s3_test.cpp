#include <gtest/gtest.h>

#include "store/s3_client.hpp"

namespace wheelyard::store {

TEST(S3, Addresses) {
  EXPECT_EQ(S3Address::parse("s3://b//x/y/").prefix, "x/y/");
  EXPECT_THROW(S3Address::parse("s3://b/x/../y"), UsageError);
  EXPECT_THROW(S3Address::parse("s3://user@b/x"), UsageError);
  EXPECT_EQ(bucket_url("b", "eu-west-1", {}, "").to_string(), "https://b.s3.eu-west-1.amazonaws.com/");
  EXPECT_EQ(bucket_url("b.c", "cn-north-1", {}, "").to_string(), "https://s3.cn-north-1.amazonaws.com.cn/b.c/");
  EXPECT_EQ(bucket_url("b", "x", "https://Store.example:443/s3", "").to_string(), "https://store.example/s3/b/");
  EXPECT_EQ(bucket_url("b", "x", "https://store.example:9000", "virtual").to_string(), "https://b.store.example:9000/");
  EXPECT_THROW(bucket_url("b", "elsewhere.example/", {}, ""), Error);
}

TEST(S3, Errors) {
  const AwsError error = aws_error_in(
      {.body =
           "<?xml version='1.0'?>\n<Error><Code>Moved</Code><Message>a &amp; b</Message><Region>r</Region></Error>"});
  EXPECT_EQ(error.code + "," + error.message + "," + error.region, "Moved,a & b,r");
  EXPECT_EQ(aws_error_in({.body = "<ErrorResponse><Error><Code>Sts</Code></Error></ErrorResponse>"}).code, "Sts");
  for (const char* body : {"", "Bad gateway", "<!DOCTYPE html><html><hr></html>", "<Result><ETag>1</ETag></Result>"}) {
    EXPECT_EQ(aws_error_in({.body = body}).code, "") << body;
  }
}

}  // namespace wheelyard::store
