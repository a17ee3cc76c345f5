#pragma once

#include "audit/host_symbols.hpp"
#include "audit/providers/installation.hpp"
#include "check/finding.hpp"

namespace wheelyard::check {
using namespace audit;  // SHIM

// Loads each binary of a Linux wheel as ld.so would, and adds what does not resolve to `result`.
void check_elf_links(const wheel::Contents& contents, const Installation& installation, const Strings& provided,
                     HostSymbols& host, CheckResult& result);

}  // namespace wheelyard::check
