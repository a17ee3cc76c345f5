#pragma once

// The lines of a requirements file: PEP 508 text, paths, URLs, and options such as --extra-index-url.

#include <functional>
#include <optional>
#include <string>

#include "base/io/file.hpp"
#include "base/text/text.hpp"
#include "packaging/requirement.hpp"

namespace wheelyard::environment {

// Marks a line that came from a constraints file, for which requirements files have no notation.
inline constexpr std::string_view constraint_mark = "--constrain ";

// The requirement on a line, without the options after it; nothing for an option, a path or a bare URL.
std::optional<packaging::Requirement> parse_requirement_line(const std::string& line);
// Whether the line is an option that says where to look, and not something to install.
bool is_option_line(const std::string& line);

// Leaves out the requirements on these projects.
Strings without_projects(const Strings& requirements, const Strings& projects);

// Reads a file by its path; nothing if it is missing.
using FileReader = std::function<std::optional<std::string>(const std::string&)>;
// The lines of a file without comments, and with those of the files that it includes. By default it reads the disk.
Strings read_requirements_file(const std::string& path, const FileReader& read = {});
// Writes the lines under `folder`, and returns the flags that give them to pip or uv.
Strings write_requirements(const Strings& lines, const fs::path& folder);

}  // namespace wheelyard::environment
