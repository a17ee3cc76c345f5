#pragma once

// Writes and searches GitHub's ${{ }} expressions.

#include <functional>
#include <string>

#include "base/text/text.hpp"

namespace wheelyard::ci::github {

// "${{ text }}"
std::string expression(const std::string& text);
// A string literal in an expression.
std::string expression_string(const std::string& text);

// Each expression in the text, with its braces.
Strings expressions_in(const std::string& text);

// The text with `replace(NAME)` in place of each CONTEXT.NAME in its expressions.
std::string replace_references(const std::string& text, const std::string& context,
                               const std::function<std::string(const std::string&)>& replace);

inline const std::string is_pull_request = "startsWith(github.event_name, 'pull_request')";

}  // namespace wheelyard::ci::github
