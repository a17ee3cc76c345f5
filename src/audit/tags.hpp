#pragma once

// Whether the tags in a wheel's name are true of its binaries, judged from the wheel alone. Each fault is a sentence
// that names the tag and the file. The contents must have been scanned with binaries.

#include <string>

#include "wheel/contents.hpp"

namespace wheelyard::audit {

// Covers the architecture, the libc, system symbols, the version of macOS and the Python ABI.
Strings tag_faults(const wheel::Contents& contents);

// All but those about the Python ABI.
Strings platform_tag_faults(const wheel::Contents& contents);
// Those that the functions above leave out, because they matter only on macOS before 10.13.
Strings slight_tag_faults(const wheel::Contents& contents);
// Only those about the system symbols that one Linux tag promises.
Strings system_symbol_faults(const wheel::Contents& contents, const std::string& platform);
// Only those where a Windows or macOS tag promises an architecture that the modules lack.
Strings missing_arch_faults(const wheel::Contents& contents);
// Only those that are specific to Windows and macOS wheels, which `show` lists.
Strings windows_and_macos_tag_faults(const wheel::Contents& contents);

}  // namespace wheelyard::audit
