#pragma once

// uv and Poetry read the metadata of one wheel of a release, and take it for that of all the others.

#include <string>
#include <vector>

#include "packaging/requirement.hpp"

namespace wheelyard::packaging {

// What a resolver takes from one wheel.
struct ResolverView {
  const WheelName& name;
  const std::vector<Requirement>& requirements;
  std::string requires_python;
};

// Whether a resolver takes one's metadata for the other's. A wheel with another build tag may replace a faulty one.
bool is_same_release(const WheelName& a, const WheelName& b);

// How `wheel` differs from `other`, as in "requires a>=1, unlike demo-1.0-py3-none-any.whl". Order and spelling do not
// count.
Strings metadata_differences(const ResolverView& wheel, const ResolverView& other);

inline constexpr const char* same_metadata_hint =
    "uv and Poetry read only one wheel of a release: give all the same requirements, with markers where they differ";

}  // namespace wheelyard::packaging
