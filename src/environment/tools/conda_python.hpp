#pragma once

// conda-forge's Python for Linux is made to share its prefix with all that it builds and loads. Wheels must not.

#include "base/io/file.hpp"

namespace wheelyard::environment {

// Afterwards, an extension is built without the prefix's headers, libraries and RPATH, and cannot load those libraries.
// So a wheel that needs a newer libstdc++ than the system has fails here too.
void isolate_conda_python(const fs::path& prefix);

}  // namespace wheelyard::environment
