#pragma once

// The JSON Schema of the stack file, for editors.

#include <string>

namespace wheelyard::stack {

// The schema accepts every file that the parser accepts. It refuses a wrong key, place, type or spelling, but not a
// fault that only the parser can see, such as an unknown package.
std::string json_schema();

}  // namespace wheelyard::stack
