#pragma once

// Builds a wheel by calling the project's PEP 517 back end. The project's static build requirements (see
// packaging/pyproject.hpp) must be installed already.

#include <map>
#include <optional>
#include <string>

#include "environment/install/installer.hpp"

namespace wheelyard::environment {

struct BackendCall {
  fs::path project;  // the folder of pyproject.toml or setup.py
  std::map<std::string, Strings> config_settings;
  Variables variables;  // added to the environment's
  Strings unset_variables;
};

struct BackendAnswers {
  Strings requirements;
  std::optional<std::string> metadata;  // if it was wanted, and the back end can tell it without a build
};

bool is_built_by_setuptools(const BackendCall& call);

// Installs what the back end asks for to make a wheel.
BackendAnswers prepare_build(Installer& installer, const BackendCall& call, bool wants_metadata = false);
// After that. Returns the wheel, which is in `out`.
fs::path build_wheel(Installer& installer, const BackendCall& call, const fs::path& out);

// Installs what the back end asks for to make an sdist, and returns that, which is in `out`.
fs::path build_sdist(Installer& installer, const BackendCall& call, const fs::path& out);

}  // namespace wheelyard::environment
