#pragma once

#include "audit/survey.hpp"

namespace wheelyard::audit {

// Why a waived library stays out of the wheel.
constexpr const char* excluded_reason = "it is excluded";
constexpr const char* driver_reason = "it belongs to a driver, and must match the user's";
std::string why_left_out(const Resolution& resolution);

// The survey's own warnings, then those for patterns of `exclude` that matched nothing and for executable stacks.
Messages survey_warnings(const Survey& survey, const Strings& exclude);
// One for each binary that the wheel holds several times. The contents must have been scanned with hashes.
Strings duplicate_warnings(const wheel::Contents& contents);
// Nothing unless the library asks for an executable stack.
std::optional<std::string> stack_warning(const std::string& name, const binary::Binary& binary);

}  // namespace wheelyard::audit
