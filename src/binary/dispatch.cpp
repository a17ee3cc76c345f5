#include "binary/dispatch.hpp"

#include <algorithm>

#include "binary/elf/elf.hpp"
#include "binary/elf/format.hpp"
#include "binary/macho/image.hpp"
#include "binary/macho/macho.hpp"
#include "binary/pe/pe.hpp"

namespace wheelyard::binary {
namespace {

// Content in no known format goes to the ELF reader, which reports that it is not an ELF file.
Format format_of(const ByteSource& source) {
  if (has_binary_magic(source, Format::pe)) return Format::pe;
  return has_binary_magic(source, Format::macho) ? Format::macho : Format::elf;
}

}  // namespace

bool has_binary_magic(std::string_view head, Format format) {
  if (format == Format::pe) return head.starts_with("MZ");
  return format == Format::macho ? macho::has_magic(head) : head.starts_with(elf::magic);
}

bool has_binary_magic(const ByteSource& source, Format format) {
  return has_binary_magic(source.read(0, std::min<uint64_t>(source.size(), magic_size), "its start"), format);
}

Binary read_binary(const ByteSource& source, Exports exports, Code code) {
  const Format format = format_of(source);
  if (format == Format::pe) return pe::read(source, exports, code);
  return format == Format::macho ? macho::read(source, exports, code) : elf::read(source, exports, code);
}

Patched patch_binary(const ByteSource& source, const Changes& changes) {
  const Format format = format_of(source);
  if (format == Format::pe) return pe::patch(source, changes);
  return format == Format::macho ? macho::patch(source, changes) : elf::patch(source, changes);
}

}  // namespace wheelyard::binary
