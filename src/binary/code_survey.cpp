#include "binary/code_survey.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "binary/x86.hpp"

namespace wheelyard::binary {
namespace {

constexpr uint64_t max_whole_code = 1 << 20;
constexpr size_t max_whole_ranges = 1024;
constexpr uint64_t code_window_size = 8 << 10;

// Evenly spread over the largest range.
std::vector<CodeRange> code_windows(const std::vector<CodeRange>& ranges, uint64_t count) {
  const CodeRange largest = std::ranges::max(ranges, {}, &CodeRange::size);
  const uint64_t step = largest.size / count / 8 * 8;
  std::vector<CodeRange> windows;
  windows.reserve(count);
  for (uint64_t i = 0; i < count; ++i)
    windows.push_back({largest.offset + i * step + step / 2, std::min(code_window_size, step / 2)});
  return windows;
}

struct X86Counts {
  size_t sse = 0;
  size_t vex = 0;
  size_t evex = 0;
  size_t cpuid = 0;
  size_t invalid = 0;

  // What starts in the first `unsure` bytes is not counted.
  void add(std::string_view code, size_t unsure) {
    for (size_t at = 0; at < code.size();) {
      const X86Instruction instruction = decode_x86(code.substr(at));
      if (at >= unsure) {
        if (instruction.encoding == X86Instruction::Encoding::vex) ++vex;
        if (instruction.encoding == X86Instruction::Encoding::evex) ++evex;
        if (instruction.encoding == X86Instruction::Encoding::invalid) ++invalid;
        if (instruction.is_legacy_sse()) ++sse;
        if (instruction.is(1, 0xa2)) ++cpuid;
      }
      at += instruction.length;
    }
  }
};

CodeSurvey survey_x86(const ByteSource& source, const std::vector<CodeRange>& ranges, bool whole) {
  // A window may start inside an instruction, but decoding falls into step within a few of them.
  constexpr size_t bytes_to_fall_into_step = 64;
  constexpr size_t min_vector_instructions = 16;
  constexpr size_t max_stray_sse = 8;
  constexpr size_t always_decoded = 64 << 10;
  constexpr std::string_view vzeroupper = "\xc5\xf8\x77";
  X86Counts counts;
  bool is_complete = whole;
  for (const CodeRange& range : whole ? ranges : code_windows(ranges, 16)) {
    std::string code = source.read(range.offset, range.size, "its code");
    // Compilers end wide vector code with this instruction, and a search for it is far quicker than decoding.
    if (code.size() > always_decoded && code.find(vzeroupper) == std::string::npos) {
      code.resize(always_decoded);
      is_complete = false;
    }
    counts.add(code, whole ? 0 : bytes_to_fall_into_step);
    // Most large binaries end here after one window, which matters because each read inflates from a checkpoint.
    if (!whole && counts.sse > max_stray_sse + (counts.vex + counts.evex) / 16) return {};
  }
  const size_t vector = counts.vex + counts.evex;
  return {.extension = counts.evex > 0 ? "AVX-512"
                       : vector > 0    ? "AVX"
                                       : "",
          .is_complete = is_complete && counts.invalid == 0,  // else data among its code may look like anything
          .throughout = vector >= min_vector_instructions && vector > 16 * counts.sse && vector > 4 * counts.invalid,
          .asks_cpu = counts.cpuid > 0};
}

CodeSurvey survey_arm64(const ByteSource& source, const std::vector<CodeRange>& ranges, bool whole) {
  struct Pattern {
    uint32_t mask;
    uint32_t value;
    std::string_view extension;
  };
  // Oldest first. These are what compilers write most, and have enough fixed bits to be rare in data.
  constexpr std::array<Pattern, 7> patterns = {{{0xbf20fc00, 0xb8200000, "Armv8.1 atomic"},        // LDADD
                                                {0xbfa07c00, 0x88a07c00, "Armv8.1 atomic"},        // CAS
                                                {0xbf20fc00, 0xb8208000, "Armv8.1 atomic"},        // SWP
                                                {0x9fe0fc00, 0x0e809400, "Armv8.2 dot-product"},   // SDOT, UDOT
                                                {0xbffffc00, 0xb8bfc000, "Armv8.3 load-acquire"},  // LDAPR
                                                {0xff3efc10, 0x2518e000, "SVE"},                   // PTRUE
                                                {0xff20ec10, 0x25200c00, "SVE"}}};                 // WHILELO
  constexpr uint64_t window_count = 8;
  CodeSurvey survey{.is_complete = whole};
  const Pattern* newest = nullptr;
  size_t ranges_with_extension = 0;
  for (const CodeRange& range : whole ? ranges : code_windows(ranges, window_count)) {
    const std::string code = source.read(range.offset, range.size, "its code");
    bool found = false;
    uint64_t word = 0;
    for (size_t at = 0; at + 4 <= code.size(); at += 4) {
      // The compilers' own atomic helpers skip the instruction with CBZ W16 unless the processor has it.
      const bool is_guarded = (word & 0xff00001f) == 0x34000010;
      word = decode_uint(std::string_view(code).substr(at, 4));
      if (is_guarded) continue;
      survey.asks_cpu |= (word & 0xfffff000) == 0xd5380000;  // MRS of an identification register
      for (const Pattern& pattern : patterns) {
        if ((word & pattern.mask) != pattern.value) continue;
        if (newest == nullptr || &pattern > newest) newest = &pattern;
        found = true;
      }
    }
    if (found) ++ranges_with_extension;
  }
  if (newest != nullptr) survey.extension = newest->extension;
  survey.throughout = !whole && ranges_with_extension >= window_count / 2;
  return survey;
}

}  // namespace

CodeSurvey survey_code(const ByteSource& source, std::vector<CodeRange> ranges, std::string_view arch) {
  std::erase_if(ranges, [&](const CodeRange& range) {
    return range.size == 0 || range.offset > source.size() || range.size > source.size() - range.offset;
  });
  uint64_t total = 0;
  for (const CodeRange& range : ranges) total += range.size;
  const bool whole = total <= max_whole_code && ranges.size() <= max_whole_ranges;
  std::ranges::sort(ranges, {}, &CodeRange::offset);  // a compressed file is cheap to read only onwards
  if (arch == "x86_64" || arch == "amd64") return survey_x86(source, ranges, whole);
  return arch == "aarch64" ? survey_arm64(source, ranges, whole) : CodeSurvey{};
}

}  // namespace wheelyard::binary
