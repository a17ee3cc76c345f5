#pragma once

// The users of an installer that knows wheel variants, and which variants fit each of them.

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

struct VariantUser {
  unsigned architecture = 0;  // of the NVIDIA GPU, as in 86; 0 without one
  std::string cuda;           // the driver's version; empty if it is older than any variant asks
  // What wheelyard cannot judge, such as a level of x86-64. A variant that has such properties fits only if they are
  // just these.
  packaging::VariantProperties others;

  // A plain wheel fits everyone.
  bool fits(const IndexFile& file) const;
  // Of the wheels of one version that fit, the installer takes the highest. A plain wheel is the lowest.
  using Rank = std::tuple<int, std::vector<uint64_t>, unsigned>;
  Rank rank_of(const IndexFile& file) const;
};

// One user of each kind that the listed variants tell apart. None if there are no variants.
std::vector<VariantUser> distinct_variant_users(const Projects& projects);

}  // namespace wheelyard::publish
