#pragma once

// The Pythons that a wheel promises to work on: those that accept one of its tags and that its Requires-Python admits.

#include <optional>
#include <string>
#include <vector>

#include "audit/policy.hpp"
#include "packaging/specifier.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::audit {

// The first with abi3t, with PyModExport_NAME, and with a platform in the suffixes of the stable ABI.
inline constexpr unsigned first_abi3t_minor = 15;

// A Python 3 on one platform.
struct Python {
  packaging::Tag tag;  // that promises it
  std::string abi;     // its own: cp313t, pypy311_pp73
  unsigned minor = 0;
  bool is_cpython = false;
  bool is_free_threaded = false;
  bool is_debug = false;
  std::optional<PlatformTag> linux_tag;

  bool is_pypy() const { return tag.python.starts_with("pp"); }
  bool by_stable_abi() const { return tag.abi.starts_with("abi3"); }
  // "3.13t"
  std::string version() const;
  // The part of the tag that makes the promise: "cp312", "cp310-abi3" or "py3-none".
  std::string promise() const;
};

using Pythons = std::vector<const Python*>;

// Oldest first.
std::vector<Python> promised_pythons(const wheel::Wheel& wheel);
// As in "Python 3.9 to 3.11" or "Python 3.13 and later".
std::string describe_pythons(const Pythons& pythons);

// Nothing if it is not valid. Installers then ignore it.
std::optional<packaging::SpecifierSet> requires_python_of(const wheel::Wheel& wheel);

}  // namespace wheelyard::audit
