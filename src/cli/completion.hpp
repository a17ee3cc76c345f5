#pragma once

// Completes a command line. The shell scripts in data/ call the program at every Tab, so they never go out of date.

#include <string>

#include "cli/usage.hpp"

namespace wheelyard::cli {

// `line` ends at the cursor. The answer's first line is "files", "folders" or "words": what the shell should offer by
// itself. Each further line is a word that completes the last one, a tab, and a description. After "--flag=", the
// words are the value alone.
std::string complete_line(const Usage& program, const std::string& line);

}  // namespace wheelyard::cli
