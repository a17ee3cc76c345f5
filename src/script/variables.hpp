#pragma once

// $NAME and ${NAME} in the values of `env`, which wheelyard expands itself so that they work alike on every system.

#include <string>
#include <string_view>

#include "base/process/process.hpp"

namespace wheelyard::script {

// The length of the variable name that starts the text; 0 if there is none.
size_t variable_name_length(std::string_view text);

// The names of the variables that the text refers to.
Strings variables_in(std::string_view text);
bool refers_to_variable(std::string_view text);
// Replaces $NAME, ${NAME} and $$. If a variable is unset, a list separator next to it is dropped too, because an empty
// entry in a search path means the current folder.
std::string expand_variables(std::string_view text, const Variables& variables);
// Doubles each dollar sign, so that expand_variables gives `text` back.
std::string escape_dollars(std::string_view text);

}  // namespace wheelyard::script
