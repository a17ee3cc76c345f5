#pragma once

// What `wheelyard init` prints: the commands to try next, or JSON.

#include <string>

#include "base/text/json_fwd.hpp"
#include "init/init.hpp"

namespace wheelyard::cli {

// Suggests a cell that this machine can build. `file` is the value of -f.
std::string next_commands(const stack::Stack& stack, const std::string& file);

Json init_json(const init::Proposal& proposal, bool written);

}  // namespace wheelyard::cli
