#pragma once

// Errors and hints for a misspelt name.

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::stack {

// The hint for a name that is not valid: the nearest valid one, or else all of them. `what` is a plural, as in "cells".
inline std::string suggest(std::string_view word, const Strings& valid, std::string_view what) {
  if (const auto near = nearest(word, valid)) return "did you mean '" + *near + "'?";
  if (valid.empty()) return "there are no " + std::string(what);
  return "the " + std::string(what) + " are " + join(valid, ", ");
}

inline void require_known_package(std::string_view name, const Strings& packages) {
  if (contains(packages, name)) return;
  throw UsageError("the stack has no package '" + std::string(name) + "'", suggest(name, packages, "packages"));
}

}  // namespace wheelyard::stack
