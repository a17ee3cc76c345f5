#pragma once

// Comparing an index's state with what its store holds, and mending it.

#include <map>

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

struct RebuildResult {
  Strings adopted;
  std::map<std::string, std::string> unlisted;  // each with the reason
  std::map<std::string, std::string> ignored;   // files that could not be adopted
  Strings restored;                             // .metadata files
};
// Adopts the wheels that the state does not know, unlists those that are gone and what pins them, and writes every
// page.
RebuildResult rebuild(store::Store& store, bool dry_run);

}  // namespace wheelyard::publish
