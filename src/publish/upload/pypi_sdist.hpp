#pragma once

// What PyPI refuses in an sdist's name and archive.

#include "publish/wheel_file.hpp"

namespace wheelyard::publish {

// Each is a sentence about the file, starting with "it" or "its".
Strings pypi_sdist_faults(const WheelFile& file);

}  // namespace wheelyard::publish
