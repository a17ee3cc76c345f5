#pragma once

// Picks the lines out of a build or test log that explain a failure.

#include <string>
#include <string_view>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::report {

struct LogDigest {
  // The first errors with their context, then the end of the log. "..." stands for lines left out.
  Strings excerpt;
  // One line for each distinct error of a compiler or linker, with the first place where it occurs.
  Strings compiler_errors;
};

// Reads a log of any size in bounded memory.
LogDigest digest_log(const ByteSource& log);

// The text that a terminal would show for the line, without colours or control characters. A long line is cut short.
std::string plain_line(std::string_view line);

}  // namespace wheelyard::report
