#pragma once

#include "audit/providers/installation.hpp"
#include "check/finding.hpp"

namespace wheelyard::check {
using namespace audit;  // SHIM

// Proves each import of a Windows or macOS wheel's binaries against the library that it names, by name or by ordinal.
// The system's libraries and Python's are taken on trust.
void check_links(const wheel::Contents& contents, const Installation& installation, const Strings& provided,
                 CheckResult& result);

}  // namespace wheelyard::check
