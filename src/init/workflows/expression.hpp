#pragma once

// Evaluates the ${{ }} expressions of GitHub Actions, as far as a workflow's own text decides them.
//
// A value that only a run can tell, such as a secret or another job's output, is *unknown*, and so is most of what is
// made from it.

#include <string>
#include <string_view>

#include "base/text/json_fwd.hpp"

namespace wheelyard::init {

// Stands in a text for an unknown value. A shell takes it for a variable.
inline constexpr std::string_view unknown_text = "${UNKNOWN_IN_WORKFLOW}";
inline bool has_unknown(std::string_view text) {
  return text.find("UNKNOWN_IN_WORKFLOW") != text.npos;
}

Json unknown_value();
bool is_unknown(const Json& value);
// As GitHub writes a value into a text.
std::string text_of_value(const Json& value);
// Whether `==` holds for two known values.
bool are_equal_values(const Json& one, const Json& other);

// `contexts` is an object with members such as "matrix". One that it lacks is unknown, and so is a missing member of
// an object that has the member "*". These throw an Error if the syntax is wrong.
//
// A text that is one expression gives that value. Any other gives a text.
Json evaluate_text(std::string_view text, const Json& contexts);
// The value of an `if`, in which the braces are optional: true, false or unknown.
Json evaluate_condition(std::string_view text, const Json& contexts);

}  // namespace wheelyard::init
