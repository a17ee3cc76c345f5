#pragma once

#include "init/project.hpp"

namespace wheelyard::init {

// The modules that the project's wheel is sure to have. None if its files leave doubt: a wrong one would fail the test.
Strings modules_of(const Project& project);

}  // namespace wheelyard::init
