#pragma once

// Lays out the text of --help. CLI11's layout is not used: it differs between versions, and later ones rewrap the
// examples.

#include <string>

#include "cli/usage.hpp"

namespace wheelyard::cli {

std::string help_text(const Usage& usage);

}  // namespace wheelyard::cli
