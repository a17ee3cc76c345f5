#include "binary/binary.hpp"

#include "binary/elf/editor.hpp"
#include "binary/elf/reader.hpp"
#include "binary/macho/editor.hpp"
#include "binary/macho/image.hpp"
#include "binary/macho/reader.hpp"
#include "binary/pe/editor.hpp"
#include "binary/pe/reader.hpp"

namespace wheelyard::binary {
namespace {

// What is in no known format goes to the ELF code, which says so.
Format format_of(const ByteSource& source) {
  if (has_binary_magic(source, Format::pe)) return Format::pe;
  return has_binary_magic(source, Format::macho) ? Format::macho : Format::elf;
}

}  // namespace

bool Platform::can_load(const Platform& other) const {
  const auto is_generic = [](unsigned abi) { return abi == elf::abi_sysv || abi == elf::abi_gnu; };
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

bool has_binary_magic(std::string_view head, Format format) {
  if (format == Format::pe) return head.starts_with("MZ");
  return format == Format::macho ? macho::has_magic(head) : head.starts_with(elf::magic);
}

bool has_binary_magic(const ByteSource& source, Format format) {
  return has_binary_magic(source.read(0, std::min<uint64_t>(source.size(), magic_size), "its start"), format);
}

Binary read_binary(const ByteSource& source, Exports exports) {
  const Format format = format_of(source);
  if (format == Format::pe) return pe::read(source, exports);
  return format == Format::macho ? macho::read(source, exports) : elf::read(source, exports);
}

Patched patch_binary(const ByteSource& source, const Changes& changes) {
  const Format format = format_of(source);
  if (format == Format::pe) return pe::patch(source, changes);
  return format == Format::macho ? macho::patch(source, changes) : elf::patch(source, changes);
}

}  // namespace wheelyard::binary
