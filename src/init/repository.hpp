#pragma once

// What the project's git repository says about [ci].

#include <string>

namespace wheelyard::init {

// The table, with only the keys whose defaults do not suit the repository of the current folder. Empty if all do.
std::string ci_table_for_repository();

}  // namespace wheelyard::init
