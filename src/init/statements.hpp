#pragma once

// Takes shell scripts apart, where their pieces must keep the text that the user wrote.

#include <string_view>

#include "script/words.hpp"

namespace wheelyard::init {

// What stands between `&&`, `;` and line ends, outside quotes and parentheses. Comments are left out.
Strings split_statements(std::string_view script, script::Dialect dialect);
// Whether some commands of the script may run other than once, as under `if`, `for` or `||`.
bool has_control_flow(std::string_view script, script::Dialect dialect = script::Dialect::posix);
// The words of a text that is one simple command; otherwise none.
script::Words words_of(std::string_view text, script::Dialect dialect = script::Dialect::posix);

}  // namespace wheelyard::init
