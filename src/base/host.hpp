#pragma once

#include <string>

namespace wheelyard {

// This machine and the caller. Systems and architectures are spelt as in wheel tags.
struct Host {
  std::string system;          // manylinux, musllinux, macosx
  std::string arch;            // x86_64, aarch64, arm64
  std::string system_version;  // of glibc, as in "2.36"; empty on other systems
  std::string name;
  unsigned user = 0;
  unsigned group = 0;
};

const Host& this_host();

}  // namespace wheelyard
