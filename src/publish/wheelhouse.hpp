#pragma once

// The folder of wheels that passed, as an index for `pip install --index-url` and `--find-links`. Unlike a published
// index, its files may be replaced. Wheels that something else put there are left alone, and not listed.

#include <string>
#include <vector>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::publish {

struct HouseWheel {
  fs::path path;
  std::string owner;  // names what built it, such as "CELL/PACKAGE"; the same from one run to the next
};

// Copies `add` into the folder, in place of what their owners had there, and removes the wheels of the owners in
// `withdraw`. A wheel whose pins resolved in the folder, and no longer do, is removed too. Safe against other threads
// and processes; withdrawing from a folder that does not exist makes none.
void update_wheelhouse(const fs::path& folder, const std::vector<HouseWheel>& add, const Strings& withdraw = {});

}  // namespace wheelyard::publish
