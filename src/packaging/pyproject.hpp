#pragma once

// Reading the parts of pyproject.toml that a build needs.

#include <optional>
#include <string>

#include "base/text/text.hpp"

namespace wheelyard::packaging {

// What a build needs from pyproject.toml. The defaults are those of PEP 517 and 518 for a project without one.
struct PyProject {
  Strings build_requirements = {"setuptools>=40.8.0"};
  std::string backend = "setuptools.build_meta:__legacy__";
  Strings backend_path;
  // From [project]; empty if absent or dynamic.
  std::string name;
  std::string version;
  Strings dependencies;
};

// `text` is nothing if the project has no such file.
PyProject parse_pyproject(const std::optional<std::string>& text);

// The requirements of these dependency groups (PEP 735) and of those that they include, each once.
Strings requirements_of_groups(const std::string& pyproject, const Strings& groups);

}  // namespace wheelyard::packaging
