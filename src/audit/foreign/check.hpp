#pragma once

#include "audit/finding.hpp"
#include "audit/installation.hpp"

namespace wheelyard::audit::foreign {

// Proves each import of a Windows or macOS wheel's binaries against the library that it names, by name or by ordinal.
// The system's libraries and Python's are taken on trust.
void check_links(const wheel::Contents& contents, const Installation& installation, const Strings& provided,
                 CheckResult& result);

}  // namespace wheelyard::audit::foreign
