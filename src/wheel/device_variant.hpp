#pragma once

// Makes a wheel a variant for the NVIDIA GPUs that its device code is proved to run on.

#include <optional>
#include <span>
#include <string>

#include "binary/device/coverage.hpp"
#include "packaging/variant.hpp"
#include "wheel/rewrite.hpp"

namespace wheelyard::wheel {

struct ProvedVariant {
  packaging::VariantProperties properties;
  Strings warnings;  // where the installers' rules cannot say just what the wheel runs on
};

// Extends a rewrite, so that it gives the variant `label`. `files` is the device code of the wheel that the rewrite
// gives. Throws if that proves no GPU that an installer can be told of; the empty label and "null" need no proof.
// Without a label the wheel stays what it is, and it throws if the rewrite prunes a variant.
ProvedVariant make_device_variant(const Wheel& wheel, std::span<const binary::device::File> files,
                                  const std::optional<std::string>& label, Rewrite& rewrite);

}  // namespace wheelyard::wheel
