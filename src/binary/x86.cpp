#include "binary/x86.hpp"

namespace wheelyard::binary {
namespace {

// What follows each opcode, in rows of 16 (Intel's manual, volume 2, appendix A):
//   .  nothing    m  ModRM    p  it is a prefix    x  it is invalid    *  it leads to another map
//   b, w, e, d, a  an immediate of 1, 2, 3, 4 or 8 bytes    z  of 2 or 4    v  of 2, 4 or 8
//   B, Z  ModRM, then b or z    f, g  the same for TEST, but only ModRM for the opcode's other operations
constexpr std::string_view one_byte_forms =
    "mmmmbzxxmmmmbzx*"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp"
    "................"
    "xx*mppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.**BZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "bbbbbbbbddxb...."
    "p.pp..fg......mm";
constexpr std::string_view two_byte_forms =
    "mmmmx.....x.xm.B"
    "mmmmmmmmmmmmmmmm"
    "mmmmxxxxmmmmmmmm"
    "......x.*x*xxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd"
    "mmmmmmmmmmmmmmmm"
    "...mBmxx...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmx";
static_assert(one_byte_forms.size() == 256 && two_byte_forms.size() == 256);

constexpr size_t max_instruction_length = 15;

// Gives zeros past the end, so that only the final length needs a check.
struct InstructionBytes {
  std::string_view code;
  size_t at = 0;

  unsigned next() { return at++ < code.size() ? static_cast<uint8_t>(code[at - 1]) : 0; }
};

// Reads what follows an escape byte, up to the opcode, and returns that opcode's form.
char read_escaped_opcode(InstructionBytes& bytes, X86Instruction& instruction) {
  using enum X86Instruction::Encoding;
  const unsigned escape = instruction.opcode;
  const unsigned first = bytes.next();
  if (escape == 0x0f) {
    instruction.map = first == 0x38 ? 2 : first == 0x3a ? 3 : 1;
    instruction.opcode = instruction.map == 1 ? first : bytes.next();
    return instruction.map == 1 ? two_byte_forms[first] : instruction.map == 2 ? 'm' : 'B';
  }
  instruction.encoding = escape == 0x62 ? evex : vex;
  instruction.map = escape == 0xc5 ? 1 : first & (escape == 0xc4 ? 31 : 15);
  if (escape != 0xc5) bytes.next();
  if (escape == 0x62) bytes.next();
  instruction.opcode = bytes.next();
  if (instruction.map == 1) {
    const char form = two_byte_forms[instruction.opcode];
    return form == 'm' || form == 'B' || instruction.opcode == 0x77 ? form : 'x';
  }
  const bool is_half_precision = escape == 0x62 && (instruction.map == 5 || instruction.map == 6);
  return instruction.map == 3 ? 'B' : instruction.map == 2 || is_half_precision ? 'm' : 'x';
}

// Passes ModRM and the address that it describes, and returns its middle field.
unsigned read_operand(InstructionBytes& bytes) {
  const unsigned modrm = bytes.next();
  const unsigned mod = modrm >> 6;
  const unsigned base = mod != 3 && (modrm & 7) == 4 ? bytes.next() & 7 : modrm & 7;
  bytes.at += mod == 1 ? 1 : mod == 2 || (mod == 0 && base == 5) ? 4 : 0;
  return modrm >> 3 & 7;
}

size_t immediate_size_of(char form, unsigned reg, bool is_narrow, bool is_wide) {
  const size_t word = is_narrow && !is_wide ? 2 : 4;
  switch (form) {
    case 'b':
    case 'B':
      return 1;
    case 'w':
      return 2;
    case 'e':
      return 3;
    case 'd':
      return 4;
    case 'a':
      return 8;
    case 'z':
    case 'Z':
      return word;
    case 'v':
      return is_wide ? 8 : word;
    case 'f':
      return reg < 2 ? 1 : 0;
    case 'g':
      return reg < 2 ? word : 0;
    default:
      return 0;
  }
}

}  // namespace

bool X86Instruction::is_legacy_sse() const {
  if (encoding != Encoding::legacy || map != 1) return false;
  return (opcode >= 0x10 && opcode <= 0x17) || (opcode >= 0x28 && opcode <= 0x2f) ||
         (opcode >= 0x50 && opcode <= 0x7f) || opcode >= 0xd0;
}

X86Instruction decode_x86(std::string_view code) {
  InstructionBytes bytes{code};
  X86Instruction instruction{X86Instruction::Encoding::legacy};
  bool is_narrow = false;
  bool is_wide = false;
  char form = 'p';
  while (form == 'p' && bytes.at < max_instruction_length) {
    is_narrow |= instruction.opcode == 0x66;
    is_wide = (instruction.opcode & 0xf8) == 0x48;
    instruction.opcode = bytes.next();
    form = one_byte_forms[instruction.opcode];
  }
  if (form == '*') form = read_escaped_opcode(bytes, instruction);
  if (form == 'x' || form == 'p') return {};
  if (form == 'm' || form == 'B' || form == 'Z' || form == 'f' || form == 'g') instruction.reg = read_operand(bytes);
  instruction.immediate_size = immediate_size_of(form, instruction.reg, is_narrow, is_wide);
  instruction.length = bytes.at + instruction.immediate_size;
  return instruction.length <= code.size() ? instruction : X86Instruction{};
}

}  // namespace wheelyard::binary
