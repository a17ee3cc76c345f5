#pragma once

// Writes a name and a version into an sdist: into its file name, its top folder, PKG-INFO and pyproject.toml.

#include <string>

#include "packaging/pyproject_edit.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::run {

struct SdistStamp {
  std::string name;
  packaging::Version version;
  packaging::DynamicVersion dynamic = packaging::DynamicVersion::keep;
};

// Returns a file in `folder`, named as PyPI wants it. If nothing inside needs a change, it has the same bytes.
fs::path stamp_sdist(const publish::WheelFile& sdist, const SdistStamp& stamp, const fs::path& folder);

}  // namespace wheelyard::run
