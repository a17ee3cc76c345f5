#pragma once

#include "wheel/contents.hpp"

namespace wheelyard::audit {

// The ways in which the tags in a wheel's name promise more than its binaries keep, judged from the wheel alone:
// the architecture, the libc, symbol versions, forbidden symbols and the Python ABI. Each is a sentence that names the
// file and the symbol. The contents must have been scanned with binaries.
Strings tag_faults(const wheel::Contents& contents);

// Those about symbols, for one platform tag.
Strings symbol_faults(const wheel::Contents& contents, const std::string& platform);

}  // namespace wheelyard::audit
