#pragma once

// Writing a name and a version into the [project] table of pyproject.toml. The rest of the text stays as it is.

#include <string>

#include "packaging/version.hpp"

namespace wheelyard::packaging {

// What becomes of a version that the table lists under `dynamic`.
enum class DynamicVersion { keep, replace };

// Returns the text unchanged if it has no [project] table, or says the same already. It must be valid TOML.
std::string with_name_and_version(const std::string& text, const std::string& name, const Version& version,
                                  DynamicVersion dynamic);

}  // namespace wheelyard::packaging
