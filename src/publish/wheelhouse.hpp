#pragma once

// The wheelhouse: a folder of the wheels that passed, laid out for both `pip install --index-url` and `--find-links`.
// Unlike in a published index, its files may be replaced. Wheels that another program put there are left alone, and are
// not listed.

#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::publish {

struct WheelhouseEntry {
  fs::path path;
  std::string owner;  // names what built it, such as "CELL/PACKAGE"; the same from one run to the next
};

// Copies `add` into the folder, replacing the earlier wheels of the same owners, and removes the wheels of the owners
// in `withdraw`. It also removes each wheel whose pins this breaks. Other threads and processes may call it at the same
// time. With nothing to add, a missing folder is not created.
void update_wheelhouse(const fs::path& folder, const std::vector<WheelhouseEntry>& add, const Strings& withdraw = {});

}  // namespace wheelyard::publish
