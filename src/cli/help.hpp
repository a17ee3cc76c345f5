#pragma once

#include <string>

#include "cli/usage.hpp"

namespace wheelyard::cli {

// What --help prints. CLI11's own layout differs between its versions, and the later ones rewrap the examples.
std::string help_text(const Usage& usage);

}  // namespace wheelyard::cli
