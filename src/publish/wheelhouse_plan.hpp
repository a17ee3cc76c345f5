#pragma once

// What a wheelhouse holds after a run, as a pure function of what it held.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/text/text.hpp"
#include "publish/wheelhouse_claims.hpp"

namespace wheelyard::publish {

// For a claim of an earlier run: the owners that its package needs today, or nothing if it has left the stack.
using OwnersNeeded = std::function<std::optional<Strings>(const Claim&)>;

struct WheelhousePlan {
  Shelf shelf;  // the files to remove are still in it, but not listed
  // Each with the reason. A wheel that a newer one of its own package replaces is not among them.
  std::map<std::string, std::string> withdrawn;
};

// Lists the files of `passed`, in place of the earlier wheels of the same owners. It unlists the `failed` files, the
// wheels of packages that have left the stack, and each wheel that would then be installed beside another wheel than it
// was built and tested with.
WheelhousePlan plan_wheelhouse(const Shelf& before, const Shelf& passed, const Strings& failed,
                               const OwnersNeeded& owners_needed);

}  // namespace wheelyard::publish
