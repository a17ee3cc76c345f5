#pragma once

// Reads and writes what makes a wheel a variant: the label in its file name, and its variant.json.

#include <optional>
#include <string>

#include "packaging/variant.hpp"
#include "wheel/rewrite.hpp"

namespace wheelyard::wheel {

// Nothing for a plain wheel. Throws if variant.json is missing or malformed, or does not describe just this label.
std::optional<packaging::VariantMetadata> read_variant(const Wheel& wheel);

// Throws a UsageError unless the label is valid or empty.
void require_variant_label(const std::string& label);
// Extends a rewrite, so that it gives this variant. An empty label gives a plain wheel.
void set_variant(const Wheel& wheel, const std::string& label, packaging::VariantProperties properties,
                 Rewrite& rewrite);

}  // namespace wheelyard::wheel
