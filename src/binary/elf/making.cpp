#include "binary/elf/making.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "binary/code_survey.hpp"

namespace wheelyard::binary::elf {
namespace {

// The tests of open_verify and _dl_check_map_versions in glibc.
std::string header_fault(const Image& image) {
  constexpr unsigned gnu_abi = 3;
  constexpr unsigned arm_abi = 64;
  constexpr unsigned newest_gnu_abi_version = 3;
  const std::string ident = image.source.read(0, Header::offset, "the ELF identification");
  const unsigned os_abi = static_cast<uint8_t>(ident[7]);
  const unsigned abi_version = static_cast<uint8_t>(ident[8]);
  if (ident[6] != 1 || image.header.version != 1) return "its ELF version is not 1";
  if (os_abi != 0 && os_abi != gnu_abi && (os_abi != arm_abi || image.header.machine != em::arm))
    return fmt::format("its OS ABI is {}, which is another system than Linux", os_abi);
  if (abi_version > (os_abi == gnu_abi ? newest_gnu_abi_version : 0))
    return fmt::format("its ABI version is {}", abi_version);
  if (ident.find_first_not_of('\0', 9) != std::string::npos) return "the padding of its ELF header is not zero";
  const std::vector<NeededVersions> needs = image.read_needed_versions();
  return needs.empty() || needs.front().entry.version == 1 ? "" : "its table of needed versions has an unknown format";
}

void read_abi_note(const Image& image, Making& making) {
  constexpr uint64_t note_size = 32;
  constexpr uint64_t max_notes_size = 4 << 10;
  const auto word = [&](uint64_t value) { return encode_uint(value, 4, image.codec.endian); };
  const std::string start = word(4) + word(16) + word(1) + std::string("GNU\0", 4);
  size_t segments_left = 8;
  for (const Segment& segment : image.segments) {
    if (segment.type != pt::note || segment.filesz < note_size || segment.filesz > max_notes_size) continue;
    if (segment.offset > image.source.size() || segment.filesz > image.source.size() - segment.offset) continue;
    if (segments_left-- == 0) return;
    const std::string notes = image.source.read(segment.offset, segment.filesz, "its notes");
    const size_t at = notes.find(start);
    if (at == std::string::npos || notes.size() - at < note_size) continue;
    ByteCursor fields(std::string_view(notes).substr(at + start.size()), "the ABI note", image.codec.endian);
    if (fields.u32() != 0) return;  // not Linux
    making.min_kernel = (fields.u32() & 255) << 8;
    making.min_kernel |= fields.u32() & 255;
    return;
  }
}

struct RelocationTypes {
  unsigned machine;
  std::array<uint64_t, 2> static_tls;  // an offset from the thread pointer
  uint64_t ifunc;
};
constexpr std::array<RelocationTypes, 8> relocation_types = {{{em::x86_64, {18, 23}, 37},
                                                              {em::x86, {14, 37}, 42},
                                                              {em::aarch64, {1030, 1030}, 1032},
                                                              {em::arm, {19, 19}, 160},
                                                              {em::ppc64, {73, 73}, 248},
                                                              {em::s390, {56, 56}, 61},
                                                              {em::riscv, {10, 11}, 58},
                                                              {em::loongarch, {10, 11}, 12}}};

bool is_unknown_relocation(uint64_t machine, uint64_t type) {
  constexpr std::array<uint64_t, 16> x86_64 = {0, 1, 2, 5, 6, 7, 8, 10, 16, 17, 18, 32, 33, 36, 37, 38};
  if (machine == em::x86_64) return !contains(x86_64, type);
  return machine == em::aarch64 && type != 0 && (type < 256 || type > 258) && (type < 1024 || type > 1032);
}

void read_relocations(const Image& image, const std::function<std::string(uint64_t)>& import_at, Making& making) {
  constexpr size_t max_tls_symbols = 256;
  const RelocationTypes* types = find_by(relocation_types, &RelocationTypes::machine, image.header.machine);
  if (types == nullptr) return;
  std::set<uint64_t> tls_symbols;
  image.for_each_symbolic_relocation([&](uint64_t symbol, uint64_t type) {
    if (contains(types->static_tls, type) && tls_symbols.size() < max_tls_symbols) tls_symbols.insert(symbol);
    making.has_ifunc_relocations |= type == types->ifunc;
    if (is_unknown_relocation(image.header.machine, type)) making.unknown_relocation = type;
  });
  for (const uint64_t symbol : tls_symbols) {
    std::string name = symbol == 0 ? "" : import_at(symbol);
    making.has_static_tls |= name.empty();
    if (!name.empty()) making.static_tls_imports.push_back(std::move(name));
  }
}

std::vector<CodeRange> code_ranges(const Image& image) {
  std::vector<CodeRange> ranges;
  for (const Section& section : image.sections) {
    if (section.type == sht::progbits && (section.flags & shf_execinstr) != 0)
      ranges.push_back({section.offset, section.size});
  }
  if (!ranges.empty()) return ranges;
  for (const Segment& segment : image.segments) {
    // One that starts with the headers holds data too.
    if (segment.type == pt::load && (segment.flags & pf::execute) != 0 && segment.offset > 0)
      ranges.push_back({segment.offset, segment.filesz});
  }
  return ranges;
}

}  // namespace

Making read_making(const Image& image) {
  constexpr uint64_t flag_text_relocations = 4;
  constexpr uint64_t flag_no_open = 0x40;
  constexpr uint64_t flag_pie = 0x8000000;
  const uint64_t more_flags = image.tag(dt::flags_1).value_or(0);
  Making making;
  making.is_executable = image.header.type == et::exec || (more_flags & flag_pie) != 0;
  making.forbids_dlopen = (more_flags & flag_no_open) != 0;
  making.has_text_relocations =
      image.tag(dt::textrel) || (image.tag(dt::flags).value_or(0) & flag_text_relocations) != 0;
  making.has_relr = image.tag(dt::relr).has_value();
  making.has_android_relocations =
      image.tag(dt::android_rel) || image.tag(dt::android_rela) || image.tag(dt::android_relr);
  for (const Segment& segment : image.segments) {
    if (segment.type == pt::tls) {
      making.tls_size = segment.memsz;
      making.tls_alignment = segment.align;
    }
    if (segment.type == pt::load && segment.align > 1 && (making.alignment == 0 || segment.align < making.alignment))
      making.alignment = segment.align;
  }
  return making;
}

void inspect_making(const Image& image, std::string_view arch, const std::function<std::string(uint64_t)>& import_at,
                    Making& making) {
  try {
    // In the order of a usual file, so that a compressed one is inflated onwards.
    making.header_fault = header_fault(image);
    read_abi_note(image, making);
    read_relocations(image, import_at, making);
    making.code = survey_code(image.source, code_ranges(image), arch);
    making.changes_arithmetic = arithmetic_change(image);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what could not be read stays unknown
  }
}

}  // namespace wheelyard::binary::elf
