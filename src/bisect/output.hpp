#pragma once

// What `wheelyard bisect` prints: a line for each trial, and the answer as text or JSON.

#include <string>

#include "base/io/console.hpp"
#include "bisect/bisect.hpp"

namespace wheelyard::bisect {

// "1a2b3c4d5e Its subject", or a version.
std::string point_line(const Point& point);
std::string trial_line(const Trial& trial);
// With paths as the user would type them; in the step they are relative to `root`.
std::string failure_for_user(report::StepRecord step, const fs::path& root, console::Stream stream);

std::string answer_text(const Answer& answer);
// docs/bisect.md describes it.
std::string answer_json(const Answer& answer);

}  // namespace wheelyard::bisect
