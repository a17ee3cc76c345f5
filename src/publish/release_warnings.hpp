#pragma once

// The warning about a wheel whose requirements are not those of the other wheels of its release.

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// Compares the file with the first of `offered` that is of the same release.
void warn_of_other_metadata(Strings& warnings, const IndexFile& file, const std::vector<const IndexFile*>& offered);

}  // namespace wheelyard::publish
