#pragma once

// Tells the length and the kind of an x86-64 instruction, which is enough to walk through compiled code.

#include <cstdint>
#include <string_view>

namespace wheelyard::binary {

struct X86Instruction {
  enum class Encoding : uint8_t { invalid, legacy, vex, evex };

  Encoding encoding = Encoding::invalid;
  unsigned map = 0;  // 0 for a one-byte opcode, 1 after 0F, 2 after 0F 38, and 3 after 0F 3A
  unsigned opcode = 0;
  unsigned reg = 0;  // the middle field of ModRM, which selects among the operations of some opcodes
  size_t length = 1;
  size_t immediate_size = 0;  // the instruction ends with it

  bool is(unsigned in_map, unsigned code) const {
    return encoding == Encoding::legacy && map == in_map && opcode == code;
  }
  // A compiler that may use AVX never writes these.
  bool is_legacy_sse() const;
};

// The instruction at the start of `code`. One that is cut short is invalid.
X86Instruction decode_x86(std::string_view code);

}  // namespace wheelyard::binary
