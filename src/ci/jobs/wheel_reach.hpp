#pragma once

// Guesses from a package's source whether one wheel will serve several Pythons. Only a build can tell for sure, but
// jobs are laid out before any build. A wrong guess never gives a wrong wheel: cells that share a job still build their
// own if they must, and a release refuses two different files of one name.

#include "lock/sources.hpp"

namespace wheelyard::ci {

enum class WheelReach {
  one_python,
  unknown,          // the project has a back end of its own, and no sign of either
  several_pythons,  // pure Python, or the stable ABI
};

// A source that cannot be read counts as one for one Python.
WheelReach guess_wheel_reach(lock::Sources& sources, const stack::PackageInCell& package);

}  // namespace wheelyard::ci
