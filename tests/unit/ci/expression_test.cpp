#include "ci/github/expression.hpp"

#include <gtest/gtest.h>

namespace wheelyard::ci::github {

TEST(Expression, BracesInAStringDoNotEndIt) {
  EXPECT_EQ(expressions_in("a${{ format('{0}}}', b) }}c${{d}}"), (Strings{"${{ format('{0}}}', b) }}", "${{d}}"}));
}

TEST(Expression, OnlyWholeReferencesInsideOneAreReplaced) {
  const auto mark = [](const std::string& name) { return "<" + name + ">"; };
  EXPECT_EQ(
      replace_references("it's secrets.A ${{secrets.B||'secrets.C'||x.secrets.D}} ${{ secrets.B }}", "secrets", mark),
      "it's secrets.A ${{<B>||'secrets.C'||x.secrets.D}} ${{ <B> }}");
}

}  // namespace wheelyard::ci::github
