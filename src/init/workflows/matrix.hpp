#pragma once

// Expands a job's `strategy.matrix` as GitHub does.

#include <vector>

#include "base/text/json_fwd.hpp"

namespace wheelyard::init {

// The `matrix` context of each job. There is always one at least. An axis that is unknown gets one unknown value.
std::vector<Json> combinations_of(const Json& matrix);

}  // namespace wheelyard::init
