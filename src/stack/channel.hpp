#pragma once

#include "base/text/text.hpp"

namespace wheelyard::stack {

inline const Strings& channel_names() {
  static const Strings names = {"dev", "nightly", "release"};
  return names;
}

}  // namespace wheelyard::stack
