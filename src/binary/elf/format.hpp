#pragma once

// ELF's structures (System V gABI, and the GNU extensions of the Linux Standard Base). Every field is held as 64 bits
// in host order; `fields` gives each structure's layout once, for both reading and writing, in either class.

#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace wheelyard::binary::elf {

inline constexpr std::string_view magic = "\177ELF";

namespace et {
inline constexpr uint64_t exec = 2, dyn = 3;
}
namespace em {
inline constexpr unsigned x86 = 3, ppc64 = 21, s390 = 22, arm = 40, x86_64 = 62, aarch64 = 183, riscv = 243,
                          loongarch = 258;
}
namespace pt {
inline constexpr uint64_t null = 0, load = 1, dynamic = 2, interp = 3, note = 4, phdr = 6, tls = 7,
                          gnu_eh_frame = 0x6474e550, gnu_stack = 0x6474e551, gnu_relro = 0x6474e552,
                          gnu_property = 0x6474e553;
}
namespace pf {
inline constexpr uint64_t execute = 1, write = 2, read = 4;
}
namespace sht {
inline constexpr uint64_t progbits = 1, symtab = 2, hash = 5, dynamic = 6, note = 7, nobits = 8, dynsym = 11,
                          gnu_hash = 0x6ffffff6, verdef = 0x6ffffffd, verneed = 0x6ffffffe, versym = 0x6fffffff;
}
namespace dt {
inline constexpr uint64_t null = 0, needed = 1, pltrelsz = 2, hash = 4, strtab = 5, symtab = 6, rela = 7, relasz = 8,
                          strsz = 10, soname = 14, rpath = 15, rel = 17, relsz = 18, pltrel = 20, jmprel = 23,
                          runpath = 29, gnu_hash = 0x6ffffef5, versym = 0x6ffffff0, verdef = 0x6ffffffc, init = 12,
                          textrel = 22, init_array = 25, init_arraysz = 27, flags = 30, relr = 36,
                          android_rel = 0x6000000f, android_rela = 0x60000011, android_relr = 0x6fffe000,
                          relacount = 0x6ffffff9, relcount = 0x6ffffffa, flags_1 = 0x6ffffffb, verneed = 0x6ffffffe,
                          verneednum = 0x6fffffff, auxiliary = 0x7ffffffd, filter = 0x7fffffff;
}
inline constexpr uint64_t shf_alloc = 2, shf_execinstr = 4;
inline constexpr uint64_t first_reserved_section = 0xff00;
inline constexpr uint64_t version_index_mask = 0x7fff;  // the bit above marks a hidden version

struct Header {
  uint64_t type, machine, version, entry, phoff, shoff, flags, ehsize, phentsize, phnum, shentsize, shnum, shstrndx;

  static constexpr uint64_t offset = 16;  // after the identification bytes
  void fields(auto&& field, size_t word) {
    field(type, 2), field(machine, 2), field(version, 4), field(entry, word), field(phoff, word), field(shoff, word);
    field(flags, 4), field(ehsize, 2), field(phentsize, 2), field(phnum, 2);
    field(shentsize, 2), field(shnum, 2), field(shstrndx, 2);
  }
};

struct Segment {
  uint64_t type, flags, offset, vaddr, paddr, filesz, memsz, align;

  void fields(auto&& field, size_t word) {
    field(type, 4);
    if (word == 8) field(flags, 4);
    field(offset, word), field(vaddr, word), field(paddr, word), field(filesz, word), field(memsz, word);
    if (word == 4) field(flags, 4);
    field(align, word);
  }
};

struct Section {
  uint64_t name, type, flags, addr, offset, size, link, info, addralign, entsize;

  bool is_loaded() const { return (flags & shf_alloc) != 0; }
  void fields(auto&& field, size_t word) {
    field(name, 4), field(type, 4), field(flags, word), field(addr, word), field(offset, word), field(size, word);
    field(link, 4), field(info, 4), field(addralign, word), field(entsize, word);
  }
};

struct DynamicEntry {
  uint64_t tag, value;

  void fields(auto&& field, size_t word) { field(tag, word), field(value, word); }
};

struct SymbolEntry {
  uint64_t name, value, size, info, other, shndx;

  void fields(auto&& field, size_t word) {
    field(name, 4);
    if (word == 4) field(value, 4), field(size, 4);
    field(info, 1), field(other, 1), field(shndx, 2);
    if (word == 8) field(value, 8), field(size, 8);
  }
};

struct Verneed {
  uint64_t version, count, file, aux, next;

  void fields(auto&& field, size_t /*word*/) {
    field(version, 2), field(count, 2), field(file, 4), field(aux, 4), field(next, 4);
  }
};

struct Vernaux {
  uint64_t hash, flags, index, name, next;

  void fields(auto&& field, size_t /*word*/) {
    field(hash, 4), field(flags, 2), field(index, 2), field(name, 4), field(next, 4);
  }
};

struct Verdef {
  uint64_t version, flags, index, count, hash, aux, next;

  void fields(auto&& field, size_t /*word*/) {
    field(version, 2), field(flags, 2), field(index, 2), field(count, 2), field(hash, 4), field(aux, 4), field(next, 4);
  }
};

// Decodes and encodes the structures in one file's class and byte order. `word` is the size of an address.
struct Codec {
  size_t word = 8;
  Endian endian = Endian::little;

  template <class Structure>
  uint64_t size() const {
    uint64_t total = 0;
    Structure{}.fields([&](uint64_t&, size_t width) { total += width; }, word);
    return total;
  }

  template <class Structure>
  Structure decode(std::string_view bytes, uint64_t offset, std::string_view what) const {
    ByteCursor cursor(slice(bytes, offset, size<Structure>(), what), what, endian);
    Structure structure{};
    structure.fields([&](uint64_t& value, size_t width) { value = cursor.uint(width); }, word);
    return structure;
  }

  template <class Structure>
  std::string encode(Structure structure) const {
    std::string bytes;
    structure.fields([&](uint64_t value, size_t width) { bytes += encode_uint(value, width, endian); }, word);
    return bytes;
  }
};

}  // namespace wheelyard::binary::elf
