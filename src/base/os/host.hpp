#pragma once

// Facts about the machine that wheelyard runs on.

#include <filesystem>
#include <string>

#include "base/text/text.hpp"

namespace wheelyard {

// This machine, and the user who runs wheelyard. Systems and architectures are spelt as in wheel tags.
struct Host {
  std::string system;          // manylinux, musllinux, macosx, win
  std::string arch;            // x86_64, aarch64, arm64, amd64
  std::string system_version;  // of glibc, as in "2.36"; empty on other systems
  std::string name;
  unsigned user = 0;
  unsigned group = 0;
};

const Host& this_host();

// The number of the group that a file belongs to; 0 if that is not known.
unsigned owning_group(const std::filesystem::path& path);

// The folders of the Pythons in Windows's registry (PEP 514).
Strings registered_pythons();

}  // namespace wheelyard
