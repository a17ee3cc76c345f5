#pragma once

// Tells which project a missing library comes with, so that a hint leads to that project and not to bundling a copy.
// The lists are in data/shippers.txt.

#include <optional>
#include <string>
#include <vector>

#include "audit/message.hpp"
#include "audit/providers/package.hpp"
#include "audit/repair_action.hpp"

namespace wheelyard::audit {

struct Shipper {
  std::string project;
  std::string origin;  // as in "torch", or "nvidia-nccl-cu13, which torch 2.14.1 requires as nvidia-nccl-cu13==2.30.7"
  Message remedy;
};

// Nothing unless the library is a framework's, or the wheel or one of `providers` requires the project that ships it.
std::optional<Shipper> shipper_of(const std::string& library, const wheel::Wheel& wheel, const Packages& providers);
bool is_known_framework(const std::string& project);

// A clause for each of their shippers. The libraries that have one are removed from the list.
Messages take_shipper_hints(Strings& libraries, const wheel::Wheel& wheel, const Packages& providers);
// Gives the shipper as the reason why a library is missing, in place of the folders that lack it. Returns the hints.
Messages explain_missing(std::vector<RepairAction>& actions, const wheel::Wheel& wheel, const Packages& providers);

}  // namespace wheelyard::audit
