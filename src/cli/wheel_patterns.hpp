#pragma once

// Expands "dist/*.whl" on the command line, which cmd and PowerShell leave to the program.

#include "base/text/text.hpp"

namespace wheelyard::cli {

// Does as a POSIX shell would, but only for the commands on wheels, and only with words that end in ".whl", or for
// `publish` in ".tar.gz". A pattern that matches nothing stays, so that the command reports it.
Strings with_wheel_patterns_expanded(const Strings& arguments);

}  // namespace wheelyard::cli
