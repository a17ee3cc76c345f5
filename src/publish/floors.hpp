#pragma once

// A wheel for PyTorch's stable ABI requires "torch>=X" where another has a pin. An index looks after such a floor as it
// does a pin, except that one match is enough, and that no installer takes a yanked one.

#include <set>
#include <vector>

#include "publish/pins.hpp"
#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {

bool is_floor(const packaging::Requirement& requirement);

// A floor that none of these interpreters can meet without a yanked wheel.
struct UnmetFloor {
  const packaging::Requirement* requirement;
  Interpreters users;

  // Whether the wheel would meet it, if it were offered.
  bool is_met_by(const IndexFile& file) const;
};

// Those of `file`, whether or not the index has the project.
std::vector<UnmetFloor> unmet_floors(const IndexFile& file, const Lookup& lookup);

// Adds the wheels of `source` that the `files` need for their floors, unless they or `destination` have a match. Those
// are the newest, and come with all that they pin.
void add_matches_of_floors(std::set<const IndexFile*>& files, const Lookup& source, const Lookup& destination);

}  // namespace wheelyard::publish
