#pragma once

// Reads the layouts of types from the DWARF of an ELF file, with libdw.

#include "base/io/file.hpp"
#include "check/layout/type_table.hpp"

namespace wheelyard::check {

// libdw exists only for Linux.
#if defined(__linux__) && !defined(__ANDROID__)
constexpr bool can_read_dwarf = true;
#else
constexpr bool can_read_dwarf = false;
#endif

// What was compiled tells which types are the provider's own. In a probe they are those from a header with a relative
// path. In a library they are those from any header but the system's.
enum class DwarfOrigin { probe, library };

// Empty if the file has no DWARF. No other file is looked for. Throws if the DWARF is damaged.
TypeTable read_dwarf_types(const fs::path& file, DwarfOrigin origin);

}  // namespace wheelyard::check
