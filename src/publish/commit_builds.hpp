#pragma once

// Builds whose local label names a commit, such as 3.2.0+git0123abcd. Labels such as +cpu and +xpu are variants of one
// version, but these follow each other, in an order that only the time of publishing tells.

#include <cstddef>
#include <vector>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// For each file, how many other commits have been published since with the same version and the same rest of the
// label, and are listed and not yanked. 0 for a file whose label names no commit.
std::vector<size_t> newer_commit_builds(const Files& files);

}  // namespace wheelyard::publish
