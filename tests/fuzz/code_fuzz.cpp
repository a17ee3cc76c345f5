// Any bytes decode to instructions that lie within them, and can be surveyed both whole and in samples.

#include <cstdlib>
#include <string>
#include <vector>

#include "binary/code_survey.hpp"
#include "binary/x86.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  const std::string bytes(data, data + size);
  for (std::string_view rest = bytes; !rest.empty();) {
    const binary::X86Instruction instruction = binary::decode_x86(rest);
    if (instruction.length > rest.size() || instruction.immediate_size >= instruction.length) std::abort();
    rest.remove_prefix(instruction.length);
  }
  const MemorySource source(bytes);
  // Very many ranges are sampled, as large code is.
  for (const size_t copies : {1, 1025}) {
    for (const char* arch : {"x86_64", "aarch64"})
      binary::survey_code(source, std::vector<binary::CodeRange>(copies, {0, size}), arch);
  }
  return 0;
}
