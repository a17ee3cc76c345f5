#pragma once

#include <string>
#include <vector>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// One Python on one kind of machine. Versions of the C library and of macOS are left out: a new enough system takes
// wheels for all older ones.
struct Target {
  std::string python;    // "cp312"
  std::string abi;       // "cp312", "cp313t"
  std::string platform;  // "manylinux_x86_64", "macosx_arm64", "win_amd64"

  // Whether its tags and Requires-Python admit the wheel.
  bool installs(const IndexFile& file) const;
  packaging::MarkerEnvironment environment() const;
  std::string to_string() const { return abi + " on " + platform; }
  auto operator<=>(const Target&) const = default;
};

// The ABIs, such as "cp312", of the Pythons that a tag is for and that Requires-Python admits.
Strings admitted_abis(const packaging::Tag& tag, const std::string& requires_python);

// The targets that a wheel is for, in groups. A tag that names a Python and a machine gives a group of one; a pure or
// stable-ABI tag gives a group of all that it may be installed on, since it promises none of them in particular.
std::vector<std::vector<Target>> target_groups(const IndexFile& file);

}  // namespace wheelyard::publish
