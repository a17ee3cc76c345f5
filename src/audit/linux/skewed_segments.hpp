#pragma once

// Whether a segment whose offset and address disagree keeps a binary from loading, and how to say so.

#include <string>

#include "binary/binary.hpp"

namespace wheelyard::audit {

// False if some loaders take it. `name` is the binary's file name.
bool cannot_be_mapped(const binary::SkewedSegment& segment, const binary::Binary& binary, const std::string& name);

// Follows the binary's name.
std::string describe_skew(const binary::SkewedSegment& segment);

inline constexpr const char* skew_hint =
    "strip does this to some files that patchelf has edited; take an undamaged copy, and strip before patching";

}  // namespace wheelyard::audit
