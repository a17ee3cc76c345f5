#pragma once

// The channels of a run. They decide how wheels are versioned and where they are published.

#include "base/text/text.hpp"

namespace wheelyard::stack {

inline const Strings& channel_names() {
  static const Strings names = {"dev", "nightly", "release"};
  return names;
}

}  // namespace wheelyard::stack
