#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "stack/stack.hpp"
#include "support/errors.hpp"

namespace wheelyard::stack {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// A stack in /project. Its first line is `format = 1`, so a raw string's first full line is line 2.
inline Stack stack_of(const std::string& text, Choices choices = {}) {
  if (choices.python.empty()) choices.python = "3.12";
  return parse_stack("format = 1" + std::string(text.starts_with('\n') ? "" : "\n") + text, "/project/w.toml", choices);
}

inline ResolvedCell first_cell(const std::string& text, const Choices& choices = {}) {
  const Stack stack = stack_of(text, choices);
  return stack.resolve(stack.cells.front());
}

// The error of loading the stack and resolving all its cells.
inline std::string fault_in(const std::string& text, const Choices& choices = {}) {
  return test::error_of([&] {
    const Stack stack = stack_of(text, choices);
    for (const Cell& cell : stack.cells) stack.resolve(cell);
  });
}

inline Choices with_sets(Strings sets) {
  return {.sets = std::move(sets)};
}
inline Choices with_sources(Strings sources) {
  return {.sources = std::move(sources)};
}

inline const std::string one_package = "[package.a]\npath = \".\"\n";

}  // namespace wheelyard::stack
