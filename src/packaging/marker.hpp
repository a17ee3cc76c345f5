#pragma once

// Environment markers, the conditions that follow the ";" in a requirement.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "packaging/tag.hpp"

namespace wheelyard::packaging {

// Values of marker variables, such as "sys_platform". One that is absent is unknown.
using MarkerEnvironment = std::map<std::string, std::string, std::less<>>;

// What a tag tells about the machines that install it. "extra" is empty. A stable-ABI or "py3" tag leaves the Python
// version unknown, and "any" the system. "python_full_version" is like "3.12.*", because a tag has no patch level.
MarkerEnvironment marker_environment(const Tag& tag);

// A PEP 508 environment marker.
class Marker {
 public:
  static Marker parse(std::string_view text);

  // Nothing if the answer depends on an unknown variable, or on a comparison that has no meaning.
  std::optional<bool> evaluate(const MarkerEnvironment& environment) const;
  bool mentions(std::string_view variable) const;
  std::string to_string() const;

 private:
  friend class MarkerParser;

  struct Operand {
    std::string text;
    bool is_variable = false;
  };

  std::optional<bool> compare(const MarkerEnvironment& environment) const;

  std::string op_;  // "and" or "or" between the terms, else a comparison of the operands
  std::vector<Marker> terms_;
  Operand left_;
  Operand right_;
};

}  // namespace wheelyard::packaging
