#pragma once

// Tells the binaries that a wheel ships to be loaded from those that may be data, such as samples for its tests.

#include "check/judged_wheel.hpp"

namespace wheelyard::check {

// True for one that is named like a library, for a program that can be started, and for all that those load. If the
// loader refuses such a binary, that is an error.
bool is_meant_to_load(const JudgedWheel& wheel, const Library& library);

}  // namespace wheelyard::check
