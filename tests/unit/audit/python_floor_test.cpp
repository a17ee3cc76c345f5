#include "audit/python/python_floor.hpp"

#include <gtest/gtest.h>

#include "support/fake_wheels.hpp"

namespace wheelyard::audit {
namespace {

TEST(PythonFloor, IsTheNewestVersionThatAnyBinaryAsksFor) {
  using test::FakeWheel;
  const auto floor_of = [](const test::FakeFiles& files, const std::string& tag = test::linux_tag) {
    return python_floor(FakeWheel(tag, files).contents);
  };
  const test::FakeFile old_module = {"e.abi3.so", {}, "", {"PyList_New", "PyModuleDef_Init", "memcpy"}};
  EXPECT_EQ(floor_of({old_module}), "3.5");
  EXPECT_EQ(floor_of({old_module, {"liba.so", {}, "", {"PyErr_GetRaisedException"}}}), "3.12");
  EXPECT_EQ(floor_of({old_module, {"liba.so", {}, "", {"PyUnicode_New"}}}), "");
  EXPECT_EQ(floor_of({{"e.abi3t.so"}}), "3.15");
  EXPECT_EQ(floor_of({{"e.pyd", {"python311.dll"}}}, test::windows_tag), "3.11");
  EXPECT_EQ(floor_of({{"liba.so"}}), "");
}

}  // namespace
}  // namespace wheelyard::audit
