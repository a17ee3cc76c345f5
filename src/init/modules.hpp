#pragma once

// Guesses the modules that a project's wheel will have, for `test.imports`.

#include "init/project.hpp"

namespace wheelyard::init {

// Returns none if the project's files leave any doubt, because a wrong name would fail the test.
Strings modules_of(const Project& project);

}  // namespace wheelyard::init
