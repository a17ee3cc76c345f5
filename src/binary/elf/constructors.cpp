// A stripped file does not name its constructors, so they are known by their code. Only their first bytes are read.

#include <algorithm>
#include <map>
#include <set>

#include "binary/elf/making.hpp"
#include "binary/x86.hpp"

namespace wheelyard::binary::elf {
namespace {

constexpr const char* flushes_subnormals = "flushes subnormal numbers to zero";
constexpr const char* lowers_precision = "lowers the precision of long double";
constexpr uint64_t constructor_head_size = 192;

// Some linkers leave the array empty, and give the addresses only as the addends of its relocations.
void fill_from_relocations(const Image& image, std::map<uint64_t, uint64_t>& slots) {
  const uint64_t entry_size = 3 * image.codec.word;
  const uint64_t piece_size = entry_size << 12;
  const uint64_t size = image.tag(dt::rela) ? image.tag(dt::relasz).value_or(0) : 0;
  const auto is_filled = [](const auto& slot) { return slot.second != 0; };
  for (uint64_t at = 0; at < size && !std::ranges::all_of(slots, is_filled); at += piece_size) {
    const std::string bytes = image.read_table(image.offset_of(*image.tag(dt::rela), "the relocations") + at,
                                               std::min(piece_size, size - at), "the relocations");
    for (ByteCursor cursor(bytes, "the relocations", image.codec.endian); cursor.remaining() >= entry_size;) {
      const auto slot = slots.find(cursor.uint(image.codec.word));
      cursor.take(image.codec.word);
      const uint64_t addend = cursor.uint(image.codec.word);
      if (slot != slots.end()) slot->second = std::max<uint64_t>(addend, 1);
    }
  }
}

// The compiler's own objects come first or last in a link, so the middle of a long list is left out.
std::set<uint64_t> constructor_addresses(const Image& image) {
  constexpr uint64_t at_each_end = 16;
  const uint64_t word = image.codec.word;
  std::map<uint64_t, uint64_t> slots;  // by their address
  const auto add_array = [&](uint64_t address, uint64_t size) {
    const std::string bytes = size == 0 ? "" : image.read_at(address, size, "the list of constructors");
    const uint64_t count = size / word;
    for (uint64_t i = 0; i < count; ++i) {
      if (i < at_each_end || count - i <= at_each_end)
        slots[address + i * word] = decode_uint(std::string_view(bytes).substr(i * word, word), image.codec.endian);
    }
  };
  if (const auto address = image.tag(dt::init_array)) add_array(*address, image.tag(dt::init_arraysz).value_or(0));
  fill_from_relocations(image, slots);
  // Old toolchains list them in a section, between two marks.
  if (image.header.shstrndx < image.sections.size() && slots.size() <= 1) {
    const Section& table = image.sections[image.header.shstrndx];
    const std::string names = image.read_table(table.offset, table.size, "the names of the sections");
    const Section* old = find_first(image.sections, [&](const Section& section) {
      return section.name < names.size() && names.compare(section.name, 7, ".ctors\0", 7) == 0;
    });
    if (old != nullptr && old->size > 2 * word) add_array(old->addr + word, old->size - 2 * word);
  }
  std::set<uint64_t> addresses;
  for (const auto& [slot, address] : slots) addresses.insert(address);
  if (const auto address = image.tag(dt::init)) addresses.insert(*address);
  return addresses;
}

// Follows the code to its first jump or return. One that puts the old mode back loads the register more often than it
// reads it.
std::string x86_arithmetic_change(std::string_view code) {
  constexpr uint64_t flush_to_zero = 0x8000;
  constexpr uint64_t subnormals_are_zero = 0x40;
  int reads = 0;
  int loads = 0;
  bool sets_flag = false;
  bool clears_precision = false;
  bool loads_x87_mode = false;
  for (X86Instruction next; !code.empty(); code.remove_prefix(next.length)) {
    next = decode_x86(code);
    if (next.encoding == X86Instruction::Encoding::invalid || next.is(0, 0xc3) || next.is(0, 0xe9)) break;
    const uint64_t value = decode_uint(code.substr(next.length - next.immediate_size, next.immediate_size));
    if (next.map == 1 && next.opcode == 0xae && next.reg == 3) ++reads;
    if (next.map == 1 && next.opcode == 0xae && next.reg == 2) ++loads;
    const bool is_or = next.is(0, 0x0d) || ((next.is(0, 0x81) || next.is(0, 0x83)) && next.reg == 1);
    sets_flag |= is_or && (value & (flush_to_zero | subnormals_are_zero)) != 0;
    sets_flag |= next.is(0, 0x80) && next.reg == 1 && value == flush_to_zero >> 8;  // in a register's second byte
    clears_precision |= (next.is(0, 0x25) || (next.is(0, 0x81) && next.reg == 4)) && value == 0xfcff;
    clears_precision |= next.is(0, 0x80) && next.reg == 4 && value == 0xfc;
    if (next.is(0, 0x81) && next.reg == 1 && value == 0x300) clears_precision = false;
    if (next.is(0, 0x80) && next.reg == 1 && value == 3) clears_precision = false;
    loads_x87_mode |= next.is(0, 0xd9) && next.reg == 5;
  }
  if (sets_flag && loads > 0 && loads <= reads) return flushes_subnormals;
  return clears_precision && loads_x87_mode ? lowers_precision : "";
}

bool arm64_flushes(std::string_view code) {
  constexpr uint64_t register_field = 31;
  uint64_t flag_register = UINT64_MAX;
  int writes = 0;
  bool flushes = false;
  for (ByteCursor cursor(code, "a constructor"); cursor.remaining() >= 4;) {
    const uint32_t word = cursor.u32();
    if (word == 0xd65f03c0 || word >> 26 == 5) break;  // RET or B
    // MOV or ORR of bit 24, in either width.
    if ((word & 0x7fffffe0) == 0x52a02000 || (word & 0xfffffc00) == 0xb2680000 || (word & 0xfffffc00) == 0x32080000)
      flag_register = word & register_field;
    if ((word & ~register_field) != 0xd51b4400) continue;  // MSR FPCR
    ++writes;
    flushes = (word & register_field) == flag_register;
  }
  return flushes && writes == 1;
}

// Up to `size` bytes at an address, or none if no executable segment has it.
std::string code_at(const Image& image, uint64_t address, uint64_t size) {
  const Segment* segment = find_first(image.segments, [&](const Segment& load) {
    return load.type == pt::load && (load.flags & pf::execute) != 0 && address - load.vaddr < load.filesz;
  });
  if (segment == nullptr) return "";
  return image.read_at(address, std::min(size, segment->filesz - (address - segment->vaddr)), "a constructor");
}

std::string change_at(const Image& image, uint64_t address) {
  const bool is_arm = image.header.machine == em::arm;
  const std::string code = code_at(image, is_arm ? address & ~uint64_t{1} : address, constructor_head_size);
  if (image.header.machine == em::aarch64) return arm64_flushes(code) ? flushes_subnormals : "";
  if (is_arm) {
    // VMRS, ORR and VMSR, in Thumb and in Arm code.
    const bool flushes = code.starts_with("\xf1\xee\x10\x3a\x43\xf0\x80\x73\xe1\xee\x10\x3a") ||
                         code.starts_with("\x10\x3a\xf1\xee\x01\x34\x83\xe3\x10\x3a\xe1\xee");
    return flushes ? flushes_subnormals : "";
  }
  // For i686, GCC's constructor asks the CPU for SSE, and then calls the function that does the work.
  if (image.header.machine == em::x86 && code.find("\x9c\x9c") < 8) {
    const size_t call = code.find('\xe8');
    if (call == std::string::npos || code.size() < call + 5) return "";
    const auto target = static_cast<uint32_t>(address + call + 5 + decode_uint(code.substr(call + 1, 4)));
    const std::string callee = code_at(image, target, constructor_head_size);
    return callee.find("\x0f\xae\x54", callee.find("\x80\xcc\x80")) != std::string::npos ? flushes_subnormals : "";
  }
  return x86_arithmetic_change(code);
}

}  // namespace

std::string arithmetic_change(const Image& image) {
  if (!contains(std::set{em::x86, em::x86_64, em::arm, em::aarch64}, image.header.machine)) return "";
  for (const uint64_t address : constructor_addresses(image)) {
    if (std::string change = change_at(image, address); !change.empty()) return change;
  }
  return "";
}

}  // namespace wheelyard::binary::elf
