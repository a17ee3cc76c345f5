#pragma once

// Warns where an sdist makes users compile what the publisher may think they get as a wheel.

#include "publish/pins.hpp"

namespace wheelyard::publish {

// For a wheel whose pins resolve in the index, but on some machine only through an sdist.
void warn_of_pinned_sdists(Strings& warnings, const IndexFile& file, const Lookup& index);

}  // namespace wheelyard::publish
