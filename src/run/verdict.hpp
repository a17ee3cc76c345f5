#pragma once

// How the check and the tests of a wheel went, in this run or in the earlier ones that left a handover.

#include <string>

#include "plan/handover.hpp"

namespace wheelyard::run {

// Each list holds titles of steps, such as "test:a100".
struct Verdict {
  Strings missing;  // not run, or run on other wheels
  Strings failed;
  Strings allowed_failures;
  Strings skipped;
};

// Identifies the package's wheel and those that are installed with it.
std::string digest_of_wheels(const stack::PackageInCell& package, const plan::CellWheels& wheels);

Verdict verdict_on(const stack::PackageInCell& package, const plan::CellWheels& wheels, const plan::Handover& handover);

}  // namespace wheelyard::run
