#pragma once

// Chooses the next point to try from the marks so far. The first point is good and the last is bad.

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace wheelyard::bisect {

enum class Mark { untried, good, bad, skipped };

std::string_view name_of(Mark mark);

// The first bad point, and the last good one before it.
struct Bounds {
  size_t good = 0;
  size_t bad = 0;
};

Bounds bounds_of(const std::vector<Mark>& marks);
// Nothing once every point within the bounds has been skipped.
std::optional<size_t> next_point(const std::vector<Mark>& marks);

}  // namespace wheelyard::bisect
