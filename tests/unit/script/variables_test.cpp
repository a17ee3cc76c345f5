#include "script/variables.hpp"

#include <gtest/gtest.h>

namespace wheelyard::script {

TEST(Variables, ExpandWithoutLeavingEmptyPathEntries) {
  const Variables known = {{"A", "1"}};
  EXPECT_EQ(expand_variables("$A/${A}x $$A $ ${ ${A $1 $", known), "1/1x $A $ ${ ${A $1 $");
  EXPECT_EQ(expand_variables("$NONE:/a:$NONE:/b:${NONE}", known), "/a:/b");
  EXPECT_EQ(expand_variables(escape_dollars("$A$$"), known), "$A$$");
  EXPECT_FALSE(refers_to_variable("-rpath,$$ORIGIN"));
}

TEST(Variables, DoNotExpandWithoutBound) {
  EXPECT_THROW(expand_variables(join(Strings(100'000, "$A"), ""), {{"A", std::string(100'000, 'x')}}), Error);
}

}  // namespace wheelyard::script
