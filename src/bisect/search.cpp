#include "bisect/search.hpp"

#include <array>

namespace wheelyard::bisect {

std::string_view name_of(Mark mark) {
  constexpr std::array<std::string_view, 4> names{"untried", "good", "bad", "skipped"};
  return names.at(static_cast<size_t>(mark));
}

Bounds bounds_of(const std::vector<Mark>& marks) {
  Bounds bounds;
  for (; bounds.bad + 1 < marks.size() && marks[bounds.bad] != Mark::bad; ++bounds.bad) {
    if (marks[bounds.bad] == Mark::good) bounds.good = bounds.bad;
  }
  return bounds;
}

// A build stays broken for a while, so the neighbours of a skipped point are the worst to try. The middle of the
// longest untried stretch is the farthest from all of them, and with no skips it is plain bisection.
std::optional<size_t> next_point(const std::vector<Mark>& marks) {
  const Bounds bounds = bounds_of(marks);
  std::optional<size_t> best;
  size_t longest = 1;
  for (size_t tried = bounds.good, i = tried + 1; i <= bounds.bad; ++i) {
    if (i < bounds.bad && marks[i] == Mark::untried) continue;
    if (i - tried > longest) {
      longest = i - tried;
      best = tried + longest / 2;
    }
    tried = i;
  }
  return best;
}

}  // namespace wheelyard::bisect
