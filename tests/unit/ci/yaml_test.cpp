#include "ci/github/yaml.hpp"

#include <gtest/gtest.h>

namespace wheelyard::ci::github {

TEST(Yaml, Layout) {
  Yaml steps;
  steps.add(Yaml().set("uses", Yaml("a/b@c").comment("v1")).set("with", Yaml().set("n", "a,b").compact()));
  steps.add(Yaml().set("run", "one\n\n  two\n"));
  Yaml document;
  document.spaced().set("on", Yaml().set("push", {})).set_if_any("none", Yaml::flow_list({})).set("steps", steps);
  EXPECT_EQ(document.to_string(), R"(on:
  push:

steps:
  - uses: a/b@c # v1
    with: { "n": "a,b" }
  - run: |
      one

        two
)");
}

TEST(Yaml, TextThatLooksLikeSomethingElseIsQuoted) {
  for (const std::string text : {"3.10", "no", "Null", "", "*x", "!x", "a: b", "a #b", "- a", "a ", ".5", "~", "{a}"}) {
    EXPECT_EQ(Yaml().set("k", text).to_string(), "k: \"" + text + "\"\n");
  }
  EXPECT_EQ(Yaml().set("k", " a\nb").to_string(), "k: \" a\\nb\"\n");
}

}  // namespace wheelyard::ci::github
