#pragma once

#include <string>
#include <string_view>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::report {

struct LogDigest {
  // The first errors with their context, then the end of the log. "..." stands for lines left out.
  Strings excerpt;
  // One line for each different complaint of a compiler or linker, with the first place where it occurs.
  Strings compiler_errors;
};

// Reads a log of any size in bounded memory.
LogDigest digest_log(const ByteSource& log);

// The line as a terminal would leave it, less colours and other control characters.
std::string plain_line(std::string_view line);

}  // namespace wheelyard::report
