#include "unit/stack/fixture.hpp"

namespace wheelyard::stack {

TEST(Graph, OrdersAndCloses) {
  const ResolvedCell cell = first_cell(R"(
package.app = { path = ".", needs = ["vision"], build-needs = ["codegen"] }
package.vision = { path = ".", needs = ["torch"] }
package.torch = { path = ".", run-needs = ["triton"], build-needs = ["cmake"] }
package.triton.path = "."
package.cmake.path = "."
package.codegen = { path = ".", run-needs = ["jinja"] }
package.jinja.wheel = "jinja2"
)");
  Strings order;
  for (const Settings& package : cell.packages) order.push_back(package.name);
  EXPECT_THAT(order, ElementsAre("jinja", "codegen", "cmake", "triton", "torch", "vision", "app"));
  EXPECT_THAT(cell.build_closure("app"), ElementsAre("jinja", "codegen", "triton", "torch", "vision"));
  EXPECT_THAT(cell.run_closure("app"), ElementsAre("triton", "torch", "vision"));
  EXPECT_THAT(cell.build_closure("torch"), ElementsAre("cmake"));
  EXPECT_THAT(cell.all_needs("vision"), ElementsAre("cmake", "triton", "torch"));
}

TEST(Graph, APinOrdersFetchingAndNotBuilding) {
  const ResolvedCell cell = first_cell(R"(
package.triton = { git = "t", pin = "torch:triton.txt", version-file = "torch:v.txt" }
package.torch = { git = "p", run-needs = "triton", test.command = "{source:helper}/x {source:torch}" }
package.ops = { git = "o", pin = "torch:ops.txt", place-in = "torch:third_party/ops" }
package.helper = { git = "h", source-only = true }
)");
  EXPECT_EQ(cell.packages[0].name, "triton");
  EXPECT_THAT(cell.fetch_order(), ElementsAre("torch", "triton", "ops", "helper"));
  EXPECT_THAT(cell.placed_in("torch"), ElementsAre("ops"));
  EXPECT_THAT(cell.source_needs("torch"), ElementsAre("ops", "helper"));
  EXPECT_THAT(cell.source_needs("triton"), ElementsAre("torch"));
  EXPECT_TRUE(cell.at("ops").source_only);
  EXPECT_FALSE(cell.at("ops").publish);
}

TEST(Graph, NamesTheCycle) {
  EXPECT_THAT(fault_in(R"(
package.top = { path = ".", needs = ["a"] }
package.a = { path = ".", needs = ["b"] }
package.b = { path = ".", build-needs = ["c"] }
package.c = { path = ".", run-needs = ["a"] }
)"),
              HasSubstr("w.toml:3: a cycle in `needs`: a -> b -> c -> a"));
  EXPECT_THAT(fault_in(one_package + "needs = ['a']"), HasSubstr("a -> a"));
  EXPECT_THAT(fault_in("package.a = { git = 'a', pin = 'b:x' }\npackage.b = { git = 'b', pin = 'a:x' }"),
              HasSubstr("a cycle in `pin`: a -> b -> a"));
}

TEST(Graph, ANeedMustBeThere) {
  EXPECT_THAT(fault_in("package.torch.path = '.'\npackage.v = { path = '.', needs = ['troch'] }"),
              AllOf(HasSubstr("w.toml:3:"), HasSubstr("did you mean 'torch'?")));
  EXPECT_THAT(fault_in("package.t = { path = '.', enabled = false }\npackage.v = { path = '.', needs = 't' }"),
              HasSubstr("w.toml:3: package 'v' needs 't', which cp312-"));
  EXPECT_THAT(fault_in("package.t = { path = '.', source-only = true }\npackage.v = { path = '.', needs = 't' }"),
              HasSubstr("source-only and has no wheel"));
}

}  // namespace wheelyard::stack
