#pragma once

// The wheelhouse: a folder of the wheels that passed, laid out for both `pip install --index-url` and `--find-links`.
// Unlike in a published index, its files may be replaced. Wheels that another program put there are left alone, and are
// not listed.

#include <map>
#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "base/text/text.hpp"
#include "publish/wheelhouse_plan.hpp"

namespace wheelyard::publish {

struct WheelhouseEntry {
  fs::path path;
  Claim claim;
  // For a wheel that was taken ready-made, which is often large: it gets a hard link where that is possible.
  bool may_link = false;
};

// Copies the `passed` wheels into the folder, and removes what plan_wheelhouse says. Returns the wheels that it has
// withdrawn, each with the reason. Other threads and processes may call it at the same time. With nothing to add, a
// missing folder is not created. `cache` is for known_sha256_hex.
std::map<std::string, std::string> update_wheelhouse(const fs::path& folder, const std::vector<WheelhouseEntry>& passed,
                                                     const Strings& failed, const OwnersNeeded& owners_needed,
                                                     const fs::path& cache = {});

}  // namespace wheelyard::publish
