#pragma once

// What decides whether dyld loads a slice, apart from its imports and its signature.

#include "binary/binary.hpp"
#include "binary/macho/image.hpp"

namespace wheelyard::binary::macho {

LoadTerms load_terms(const Image& image, const Slice& slice);

}  // namespace wheelyard::binary::macho
