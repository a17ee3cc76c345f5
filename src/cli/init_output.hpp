#pragma once

#include <string>

#include "base/text/json_fwd.hpp"
#include "init/init.hpp"

namespace wheelyard::cli {

// What to type next, for a cell that this machine can build. `file` is the value of -f.
std::string next_commands(const stack::Stack& stack, const std::string& file);

Json init_json(const init::Proposal& proposal, bool written);

}  // namespace wheelyard::cli
