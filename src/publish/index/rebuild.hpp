#pragma once

// `index rebuild`: lists the wheels that the state does not know, unlists those that are gone along with the wheels
// that pin them, and writes every page. It also works where the state is damaged or missing.

#include <map>
#include <string>

#include "base/text/text.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

struct RebuildResult {
  Strings adopted;
  std::map<std::string, std::string> unlisted;  // each with the reason
  std::map<std::string, std::string> ignored;   // files that could not be adopted, each with the reason
  Strings restored;                             // .metadata files
};
RebuildResult rebuild(store::Store& store, bool dry_run);

}  // namespace wheelyard::publish
