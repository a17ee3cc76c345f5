#pragma once

#include <string>

namespace wheelyard::stack {

// The key table as a JSON Schema. It accepts every file that the parser does. Of the others it refuses those with a
// wrong key, place, type or spelling, but not those whose fault takes a parser to see, such as an unknown package.
std::string json_schema();

}  // namespace wheelyard::stack
