#pragma once

// What a binary shows of how it was compiled and linked, as far as that decides where it loads and runs.

#include <cstdint>
#include <string>

#include "base/text/text.hpp"

namespace wheelyard::binary {

// Whether a reader also looks at a binary's code, relocations and notes. In a compressed file each further place costs
// a stretch of inflating, so only the wheels that `check` judges are read that way.
enum class Code { skip, inspect };

// What was seen in a binary's machine code. Large code is only sampled.
struct CodeSurvey {
  std::string extension;     // the newest one beyond the baseline that it uses, such as "AVX-512"; empty if none
  bool is_complete = false;  // all the code was decoded
  bool throughout = false;   // the compiler used the extension everywhere, and not only in a few kernels
  bool asks_cpu = false;     // it has an instruction that reads the processor's features
};

// All but `code` is for ELF only.
struct Making {
  // These need Code::inspect.
  CodeSurvey code;
  std::string changes_arithmetic;  // what a constructor does to the floating-point mode, as in "flushes ..."
  bool has_static_tls = false;     // it reaches its own thread-local data by the initial-exec model
  Strings static_tls_imports;      // the variables of other libraries that it reaches that way
  bool has_ifunc_relocations = false;
  uint64_t unknown_relocation = 0;  // a type that no loader applies
  std::string header_fault;         // why glibc refuses the headers, as in "its OS ABI is 9"
  uint32_t min_kernel = 0;          // from the ABI note, as 0xMMmm

  // The program headers and the dynamic section tell these.
  bool is_executable = false;  // linked as a program, position-independent or not
  bool forbids_dlopen = false;
  bool has_text_relocations = false;
  bool has_relr = false;
  bool has_android_relocations = false;
  uint64_t tls_size = 0;
  uint64_t tls_alignment = 0;
  uint64_t alignment = 0;  // the smallest of a loaded segment
};

}  // namespace wheelyard::binary
