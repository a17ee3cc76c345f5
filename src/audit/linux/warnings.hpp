#pragma once

// The warnings that `show` and `repair` give about a Linux wheel.

#include "audit/linux/survey.hpp"

namespace wheelyard::audit {

// The survey's own warnings, then one for each pattern of `exclude` that matched nothing and each executable stack.
Messages survey_warnings(const Survey& survey, const Strings& exclude);

// Whether it is a library that asks for an executable stack. A program may do so.
bool needs_executable_stack(const binary::Binary& binary);
// Follows the name of such a library.
inline constexpr const char* executable_stack_warning =
    "asks for an executable stack, so glibc 2.41 and later will not load it; link it with -Wl,-z,noexecstack";

}  // namespace wheelyard::audit
