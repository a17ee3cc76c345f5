#pragma once

// Fills in the placeholders of a script, so that the shell never runs a value as code.
//
// Each value goes into a variable, and its placeholder becomes a reference to that variable, in the form that the
// surrounding quotes need. If the scan misjudges the quotes, a value may be split into words, but it is still not run.
// Where a shell expands no variables, as in a quoted here-document, the value is inserted unless it could end the
// quote.

#include <functional>
#include <string>
#include <string_view>

#include "script/script.hpp"

namespace wheelyard::script {

// Returns the value of a placeholder, or throws if it has none.
using ValueLookup = std::function<std::string(std::string_view name)>;

// Throws a UsageError for a value that cannot be passed safely where its placeholder stands.
Script fill_script(Shell shell, std::string_view text, const ValueLookup& lookup);

}  // namespace wheelyard::script
