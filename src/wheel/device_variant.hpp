#pragma once

// Makes a wheel a variant for the NVIDIA GPUs that its device code is proved to run on.

#include <optional>
#include <string>

#include "packaging/variant.hpp"
#include "wheel/prune.hpp"
#include "wheel/rewrite.hpp"

namespace wheelyard::wheel {

struct ProvedVariant {
  packaging::VariantProperties properties;
  Strings warnings;  // where the installers' rules cannot say just what the wheel runs on
};

// Extends a rewrite, so that it gives the variant `label`. The proof is the device code that `pruning` leaves of
// `contents`. Throws if that proves no GPU that an installer can be told of; the empty label and "null" need no proof.
// Without a label the wheel stays what it is, and it throws if the rewrite prunes a variant.
ProvedVariant make_device_variant(const Contents& contents, const Pruning& pruning,
                                  const std::optional<std::string>& label, Rewrite& rewrite);

}  // namespace wheelyard::wheel
