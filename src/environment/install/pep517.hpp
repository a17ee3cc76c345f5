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

// Installs what the back end asks for, and returns that.
Strings install_backend_requirements(Installer& installer, const BackendCall& call);
// The same, but returns the project's metadata; nothing if the back end cannot tell it without a build.
std::optional<std::string> install_and_prepare_metadata(Installer& installer, const BackendCall& call);

// After one of those. Returns the wheel, which is in `out`.
fs::path build_wheel(Installer& installer, const BackendCall& call, const fs::path& out);

// Installs what the back end asks for to make an sdist, and returns that, which is in `out`.
fs::path build_sdist(Installer& installer, const BackendCall& call, const fs::path& out);

}  // namespace wheelyard::environment
