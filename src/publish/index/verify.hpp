#pragma once

// `index verify`: compares an index's state with the files and pages in its store, and changes nothing.

#include <cstdint>

#include "base/text/text.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

struct VerifyResult {
  uint64_t serial = 0;
  size_t files = 0;  // listed ones
  Strings errors;
  Strings warnings;
};
// `deep` also reads every file, to compare its hash.
VerifyResult verify(store::Store& store, bool deep);

}  // namespace wheelyard::publish
