#pragma once

// Reads from an ELF file how it was built. What is malformed counts as unknown, because the file may still load.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "binary/elf/image.hpp"
#include "binary/making.hpp"

namespace wheelyard::binary::elf {

// What the program headers and the dynamic section tell. It reads nothing more.
Making read_making(const Image& image);
// Adds what the notes, the relocations and the code tell. `import_at` gives the name of the symbol with that index in
// the symbol table, or nothing if the file defines it.
void inspect_making(const Image& image, std::string_view arch, const std::function<std::string(uint64_t)>& import_at,
                    Making& making);

// What a constructor, such as that of crtfastmath.o, does to the floating-point mode. Empty if none changes it.
std::string arithmetic_change(const Image& image);

}  // namespace wheelyard::binary::elf
