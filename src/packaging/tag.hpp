#pragma once

// Compatibility tags, and the file names of wheels.

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"
#include "packaging/version.hpp"

namespace wheelyard::packaging {

// A compatibility tag (PEP 425), such as cp312-cp312-manylinux_2_28_x86_64. Parsing gives lower case.
struct Tag {
  std::string python;
  std::string abi;
  std::string platform;

  // Every tag of a compressed set such as "py2.py3-none-any".
  static std::vector<Tag> parse_set(std::string_view text);
  std::string to_string() const { return python + "-" + abi + "-" + platform; }
  auto operator<=>(const Tag&) const = default;
};

// {name}-{version}[-{build}]-{pythons}-{abis}-{platforms}[-{variant}].whl
struct WheelName {
  std::string name;  // as the file spells it; see `project`
  Version version;
  std::string build;  // empty, or starts with a digit
  Strings pythons;    // the three lists keep the file's order
  Strings abis;
  Strings platforms;
  std::string variant;  // the label of a wheel variant; empty for a plain wheel

  // Takes a file name without a folder.
  static WheelName parse(std::string_view file_name);
  static std::optional<WheelName> try_parse(std::string_view file_name);

  // The file name, with the version in its normal form.
  std::string to_string() const;
  // The normalised name.
  std::string project() const;
  // As in "py2.py3-none-any".
  std::string tag_set() const;
  std::vector<Tag> tags() const;
};

// Lower-case letters, digits, "_" and "." (PEP 825).
bool is_variant_label(std::string_view label);

// How installers rank build tags: none is lowest, then by leading number, then by the rest as text.
std::strong_ordering compare_build_tags(std::string_view a, std::string_view b);

}  // namespace wheelyard::packaging
