#pragma once

#include <string>
#include <vector>

#include "packaging/tag.hpp"

namespace wheelyard::packaging {

// A Python on a platform that wheels are chosen for. It need not exist on this machine.
struct Interpreter {
  std::string python;    // 3.12, 3.13t, pypy3.11
  std::string platform;  // manylinux_x86_64, musllinux_aarch64, win_amd64, macosx_arm64
  // Of the C library or macOS, as in "2.28". Empty: this machine's if it is that platform, else a common one.
  std::string system_version;

  std::string python_version() const;  // just the numbers
  std::string interpreter() const;     // cp313, pp311
  std::string abi() const;             // cp313t
  std::string system() const;          // manylinux, musllinux, win, macosx
  std::string arch() const;
  std::string effective_system_version() const;
  bool is_this_platform() const;

  // These give the best first.
  Strings platform_tags() const;
  std::vector<Tag> tags() const;
};

}  // namespace wheelyard::packaging
