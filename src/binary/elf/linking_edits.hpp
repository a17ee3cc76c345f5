#pragma once

// Edits to the files of a toolchain or a Python, which decide what links to what. They work on 64-bit little-endian
// files that have section headers, and move nothing.

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace wheelyard::binary::elf {

using SymbolNames = std::set<std::string, std::less<>>;

// Makes a shared library offer the linker, for each name, only the newest version that `allows` accepts. Returns the
// names that it still offers. The result is for linking only.
SymbolNames limit_symbol_versions(std::string& library, const std::function<bool(std::string_view)>& allows);

// In each object of a static library, turns the definitions of `imported` into references, and hides all others. The
// code must be position-independent. The archive's index must be made again afterwards.
void import_or_hide_symbols(std::string& archive, const SymbolNames& imported);

// A process has one copy of each STB_GNU_UNIQUE symbol, whatever library defines it. This makes them ordinary ones.
void demote_unique_symbols(std::string& library);

// A program's RPATH also serves every library that it loads, and its RUNPATH does not.
void turn_rpath_into_runpath(std::string& program);

// Has the kernel start the program with this dynamic loader.
void set_interpreter(std::string& program, const std::string& loader);

}  // namespace wheelyard::binary::elf
