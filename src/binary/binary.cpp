#include "binary/binary.hpp"

namespace wheelyard::binary {

bool Platform::can_load(const Platform& other) const {
  // ELF's System V ABI (0) and GNU ABI (3) can be mixed.
  const auto is_generic = [](unsigned abi) { return abi == 0 || abi == 3; };
  return format == other.format && bits == other.bits && endian == other.endian && machine == other.machine &&
         (os_abi == other.os_abi || (is_generic(os_abi) && is_generic(other.os_abi)));
}

const Binary* Binary::for_arch(std::string_view arch) const {
  for (const Binary& slice : per_arch()) {
    if (slice.platform.arch == arch) return &slice;
  }
  return nullptr;
}

Strings Binary::search_path() const {
  if (platform.format == Format::macho) return run_paths;
  return split(runpath.value_or(rpath.value_or("")), ':');
}

}  // namespace wheelyard::binary
