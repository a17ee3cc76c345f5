#pragma once

// Finding the first commit or version of an upstream package that breaks the stack.

#include <optional>
#include <string>
#include <vector>

#include "bisect/history.hpp"
#include "bisect/journal.hpp"
#include "check/diff/diff.hpp"

namespace wheelyard::bisect {

struct Question {
  std::string package;
  std::optional<std::string> good;  // else the last green lock's
  std::optional<std::string> bad;   // else what the stack asks for now
  bool restart = false;
};

struct Answer {
  std::string package;
  std::string noun;   // "commit" or "version"
  size_t points = 0;  // after the good end
  Point last_good;
  // The first bad point is last. Before it are the skipped points, any of which may be the one that broke the stack.
  std::vector<Point> suspects;
  report::StepRecord failure;         // at the first bad point
  report::StepRecord failure_at_end;  // at the bad end
  // From the last good point to the first bad one, as far as the failing package uses it; if both have a wheel.
  std::optional<check::WheelDiff> diff;
  std::string not_compared;  // why there is no diff, unless it is the upstream itself that fails
  std::vector<Trial> trials;
  fs::path root;  // which the paths in the steps are relative to

  bool is_exact() const { return suspects.size() == 1; }
};

// Prints a line for each trial. Throws if an end is not what it was said to be.
Answer find_break(stack::Request request, const Question& question);

}  // namespace wheelyard::bisect
