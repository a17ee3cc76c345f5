#pragma once

#include <string>

namespace wheelyard::environment {

// A batch file that runs `script` and stops at its first failure, which cmd has no setting for.
//
// The exit code is tested after each command that stands alone, or after a block in parentheses. A command that has
// `||`, or is followed by one that reads the errorlevel, sees to its own failure. A plain pipeline goes through the
// files named by %wheelyard_pipe% and a number, so that each part is tested.
std::string strict_batch_file(std::string_view script);

}  // namespace wheelyard::environment
