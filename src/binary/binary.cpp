#include "binary/binary.hpp"

#include "binary/elf/editor.hpp"
#include "binary/elf/reader.hpp"

namespace wheelyard::binary {

bool Platform::can_load(const Platform& other) const {
  const auto is_generic = [](unsigned abi) { return abi == elf::abi_sysv || abi == elf::abi_gnu; };
  return bits == other.bits && endian == other.endian && machine == other.machine &&
         (os_abi == other.os_abi || (is_generic(os_abi) && is_generic(other.os_abi)));
}

Strings Binary::search_path() const {
  return split(runpath.value_or(rpath.value_or("")), ':');
}

bool has_binary_magic(std::string_view head) {
  return head.starts_with(elf::magic);
}

Binary read_binary(const ByteSource& source, Exports exports) {
  return elf::read(source, exports);
}

Patched patch_binary(const ByteSource& source, const Changes& changes) {
  return elf::patch(source, changes);
}

}  // namespace wheelyard::binary
