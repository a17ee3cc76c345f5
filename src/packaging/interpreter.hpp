#pragma once

// Which wheel tags a Python can install. Every command asks here, so that they all agree with each other and with pip.

#include <compare>
#include <string>
#include <vector>

#include "packaging/tag.hpp"

namespace wheelyard::packaging {

// A Python on a platform. It need not exist on this machine.
struct Interpreter {
  // A `system_version` that accepts the wheels of every version of the C library or macOS.
  static constexpr const char* newest_system = "999.0";

  std::string python;  // 3.12, 3.13t, pypy3.11
  // manylinux_x86_64, musllinux_aarch64, win_amd64, macosx_arm64. With linux_x86_64, the C library may be either one.
  std::string platform;
  // Of the C library or macOS, as in "2.28". Empty: this machine's if it is that platform, else a common one.
  std::string system_version;
  // The ABI tag, where it is known from a wheel, as in "cp27mu". Empty: the usual one for `python`.
  std::string known_abi;

  std::string python_version() const;  // just the numbers
  std::string interpreter() const;     // cp313, pp311
  std::string abi() const;             // cp313t
  std::string system() const;          // manylinux, musllinux, win, macosx
  std::string arch() const;
  std::string effective_system_version() const;
  bool is_this_platform() const;

  bool accepts(const Tag& tag) const;
  // The same, but it ignores the platform of both the tag and this interpreter.
  bool accepts_python(const Tag& tag) const;

  // What `accepts` admits, best first.
  Strings platform_tags() const;
  std::vector<Tag> tags() const;
  Tag best_tag() const;

  auto operator<=>(const Interpreter&) const = default;
};

// The Pythons that a tag is meant for, oldest first and without a platform. A pure or stable-ABI tag gives each CPython
// that accepts it, future ones included. Any other tag gives the one Python that it names.
std::vector<Interpreter> pythons_for(const Tag& tag);
// The values of `Interpreter::platform` that a platform tag is meant for: "manylinux2014_i686" gives "manylinux_i686".
Strings platforms_for(const std::string& platform_tag);
// Whether some Python accepts both tags. Their platforms are ignored.
bool one_python_accepts(const Tag& first, const Tag& second);

}  // namespace wheelyard::packaging
