#pragma once

// What the project's git repository says about [ci].

#include <string>

namespace wheelyard::init {

// The table, with only the keys whose defaults do not suit the stack, or the repository of the current folder. Empty if
// all do.
std::string ci_table_for_repository(bool has_one_package);

}  // namespace wheelyard::init
