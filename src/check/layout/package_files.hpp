#pragma once

// The headers and libraries of a provider, whether it is a wheel or installed, and a digest of them that needs none to
// be read.

#include <functional>
#include <string>
#include <vector>

#include "audit/providers/package.hpp"

namespace wheelyard::check {

struct PackageFile {
  std::string path;      // relative; the same in every version of the package
  std::string identity;  // differs if the content does
  std::function<void(const fs::path&)> write_to;
};

struct PackageFiles {
  std::vector<PackageFile> headers;    // sorted by path
  std::vector<PackageFile> libraries;  // ELF only
};

// The package must outlive the result.
PackageFiles files_of_package(const audit::Package& package);
std::string digest_of_files(const std::vector<PackageFile>& files);

}  // namespace wheelyard::check
