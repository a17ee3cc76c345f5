#pragma once

// Installs a vendor's SDK once, into a folder of the cache where later steps and runs find it.

#include <string>

#include "base/io/file.hpp"
#include "script/script.hpp"

namespace wheelyard::environment {

struct Sdk {
  std::string url;
  std::string sha256;
  fs::path folder;        // see sdk_folder
  fs::path installer;     // see sdk_installer
  script::Script script;  // runs the installer. If it is empty, the download is an archive, and is unpacked
};

// `recipe` is whatever else decides the result: the script as written, and the image.
fs::path sdk_folder(const fs::path& cache, const std::string& sha256, const std::string& recipe);
// Where the script finds the download.
fs::path sdk_installer(const fs::path& sdk_folder, const std::string& url);

// Has the SDK installed anew, once in this process. It waits until no other run uses it.
void forget_sdk(const Sdk& sdk);

class Environment;

// Does nothing if the SDK is installed already. The script runs in `environment`.
void install_sdk(const Sdk& sdk, Environment& environment);

}  // namespace wheelyard::environment
