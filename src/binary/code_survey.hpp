#pragma once

// Finds out whether a binary's code was compiled for more than the baseline processor. No header says so reliably.

#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "binary/making.hpp"

namespace wheelyard::binary {

struct CodeRange {
  uint64_t offset = 0;  // in the file
  uint64_t size = 0;
};

// Knows x86-64, and 64-bit Arm on Linux, where the baseline is oldest. Ranges that leave the file are passed over. Code
// of up to 1 MiB may be decoded whole, and of larger code at most 128 KiB.
CodeSurvey survey_code(const ByteSource& source, std::vector<CodeRange> ranges, std::string_view arch);

}  // namespace wheelyard::binary
