#pragma once

// Finds the installations of Visual Studio on this machine.

#include <optional>
#include <string>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::environment {

// An installation that has the C++ tools.
struct VisualStudio {
  std::string version;  // 17.9.34622.214
  fs::path folder;

  fs::path activation_script() const { return folder / "VC" / "Auxiliary" / "Build" / "vcvarsall.bat"; }
};

// The newest one that matches `wanted`: a year ("2022"), the start of a version ("17.9") or "latest".
std::optional<VisualStudio> try_find_visual_studio(const std::string& wanted);
// The same; the error lists those that are installed.
VisualStudio find_visual_studio(const std::string& wanted);

// For vcvarsall.bat, to build for `arch` (amd64, arm64, x86) on this machine. `toolset` may be empty.
Strings activation_arguments(const std::string& arch, const std::string& toolset);

}  // namespace wheelyard::environment
