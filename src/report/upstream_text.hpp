#pragma once

// What changed upstream, in the parts that the terminal, Markdown and HTML all show.

#include <string>
#include <vector>

#include "report/record.hpp"

namespace wheelyard::report {

struct UpstreamPart {
  std::string heading;
  Strings lines;
};

// The commits, the symbols and the layouts, where the range has any. Of each, at most `most` are described.
std::vector<UpstreamPart> upstream_parts(const UpstreamRange& range, size_t most);

}  // namespace wheelyard::report
