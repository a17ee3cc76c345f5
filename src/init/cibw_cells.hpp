#pragma once

#include <vector>

#include "init/cibw_options.hpp"
#include "init/project.hpp"

namespace wheelyard::init {

// The Pythons that cibuildwheel 4.4 builds for, CPython's first.
const Strings& known_pythons();

// The cells that cibuildwheel would build on these systems, in the order of a matrix. `host` is this machine's
// platform, which decides what `archs = "auto"` means on its own system.
std::vector<Cell> selected_cells(const CibwOptions& options, const Project& project, const Strings& systems,
                                 const std::string& host, Notes& notes);

// Unlike a Selector, an option without patterns matches nothing.
bool selects(const Option& option, const Cell& cell);

}  // namespace wheelyard::init
