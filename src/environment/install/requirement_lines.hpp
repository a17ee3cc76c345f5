#pragma once

#include <optional>
#include <string>

#include "base/io/file.hpp"
#include "base/text/text.hpp"
#include "packaging/requirement.hpp"

namespace wheelyard::environment {

// Marks a line that came from a constraints file, for which requirements files have no notation.
inline constexpr std::string_view constraint_mark = "--constrain ";

// The requirement on a line, without the options after it; nothing for an option, a path or a bare URL.
std::optional<packaging::Requirement> requirement_on(const std::string& line);
// An option that says where to look, as opposed to something to install.
bool is_option_line(const std::string& line);

// Writes the lines under `folder`, and returns the flags that give them to pip or uv.
Strings write_requirements(const Strings& lines, const fs::path& folder);

}  // namespace wheelyard::environment
