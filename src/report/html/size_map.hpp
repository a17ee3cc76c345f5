#pragma once

// A treemap of a wheel as it is installed: a box for each large file, divided by architecture.

#include "report/html/markup.hpp"
#include "report/inspection.hpp"

namespace wheelyard::report::html {

Html size_map(const Inspection& wheel);
// The style that gives an element of class "hued" the colour of this target in the wheel's map.
std::string hue_of(const Inspection& wheel, const TargetSize& code);

}  // namespace wheelyard::report::html
