#pragma once

// What decides whether Windows loads a PE file, apart from its imports.

#include "binary/binary.hpp"
#include "binary/pe/image.hpp"

namespace wheelyard::binary::pe {

LoadTerms load_terms(Image& image);

}  // namespace wheelyard::binary::pe
