#pragma once

// Works out which cells cibuildwheel would build, from its options `build`, `skip`, `archs` and `enable`.

#include <vector>

#include "init/cibw_options.hpp"
#include "init/project.hpp"

namespace wheelyard::init {

// The Pythons that cibuildwheel 4.4 builds for, CPython's first.
const Strings& known_pythons();

// In the order of a matrix. `host` is this machine's platform, which decides what `archs = "auto"` means on its system.
std::vector<stack::Cell> selected_cells(const CibwOptions& options, const Project& project, const Strings& systems,
                                        const std::string& host, Notes& notes);

// Unlike a Selector, an option without patterns matches nothing.
bool selects(const CibwOption& option, const stack::Cell& cell);

}  // namespace wheelyard::init
