#include "base/lists.hpp"

#include <gmock/gmock.h>

#include <map>
#include <string>

namespace wheelyard {
namespace {

struct Listed {
  std::string name;
  bool is_kept;
};

TEST(Lists, ConvertAndFilterInOrder) {
  const std::vector<Listed> list{{"a", true}, {"bb", false}, {"c", true}};
  EXPECT_THAT(mapped(list, &Listed::name), testing::ElementsAre("a", "bb", "c"));
  EXPECT_THAT(mapped(list, [](const Listed& each) { return each.name.size(); }), testing::ElementsAre(1, 2, 1));
  EXPECT_THAT(filtered(list, &Listed::is_kept, &Listed::name), testing::ElementsAre("a", "c"));
  EXPECT_EQ(filtered(list, &Listed::is_kept).size(), 2U);
}

TEST(Lists, FindTheFirstMatchOrNothing) {
  std::vector<Listed> list{{"a", false}, {"b", true}, {"b", true}};
  EXPECT_EQ(find_by(list, &Listed::name, "b"), &list[1]);
  EXPECT_EQ(find_by(list, &Listed::name, "z"), nullptr);
  EXPECT_EQ(find_first(list, &Listed::is_kept), &list[1]);

  const std::map<std::string, int> numbers{{"one", 1}};
  EXPECT_EQ(value_or(numbers, "one", 7), 1);
  EXPECT_EQ(value_or(numbers, "two", 7), 7);
  EXPECT_EQ(value_or(numbers, "two"), 0);
}

}  // namespace
}  // namespace wheelyard
