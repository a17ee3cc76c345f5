#pragma once

#include <string>
#include <string_view>

#include "base/text/text.hpp"

namespace wheelyard::stack {

// The hint for a name that is not among the valid ones: the nearest, or else a list of `what` there are.
inline std::string suggest(std::string_view word, const Strings& valid, std::string_view what) {
  if (const auto near = nearest(word, valid)) return "did you mean '" + *near + "'?";
  if (valid.empty()) return "there are no " + std::string(what);
  return "the " + std::string(what) + " are " + join(valid, ", ");
}

}  // namespace wheelyard::stack
