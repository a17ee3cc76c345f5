#pragma once

// The machines that users install an index's wheels on, and which wheels each of them takes.

#include <string>
#include <vector>

#include "packaging/interpreter.hpp"
#include "publish/index_file.hpp"

namespace wheelyard::publish {

struct Machine {
  packaging::Interpreter interpreter;
  packaging::Version python;  // with its patch level
  packaging::MarkerEnvironment markers;

  // uv ignores the upper bounds of Requires-Python, and pip obeys them.
  bool admits(const packaging::SpecifierSet& requires_python, bool obeys_upper_bounds) const;
};

// One machine of each kind that the listed wheels tell apart, by their tags, Requires-Python and markers. So whatever
// holds on these holds on any Python, patch level, platform, C library and macOS.
std::vector<Machine> distinct_machines(const Projects& projects);

// 0 if the interpreter accepts none of the wheel's tags. Of the wheels of one version, installers take the one with the
// highest rank, and of those the one with the highest build tag.
int tag_rank(const packaging::Interpreter& interpreter, const packaging::WheelName& wheel);

// The extras that bring in any of the requirements.
Strings extras_in(const Requirements& requirements);

}  // namespace wheelyard::publish
