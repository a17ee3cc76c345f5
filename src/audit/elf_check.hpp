#pragma once

#include "audit/finding.hpp"
#include "audit/host_symbols.hpp"
#include "audit/installation.hpp"

namespace wheelyard::audit {

// Loads each binary of a Linux wheel as ld.so would, and adds what does not resolve to `result`.
void check_elf_links(const wheel::Contents& contents, const Installation& installation, const Strings& provided,
                     HostSymbols& host, CheckResult& result);

}  // namespace wheelyard::audit
