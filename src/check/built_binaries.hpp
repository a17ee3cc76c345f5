#pragma once

// A wheel's binaries with how each was built and what loads it. A loader asks more of a library that is opened in a
// running Python than of one that starts with a program.

#include <vector>

#include "binary/making.hpp"
#include "check/judged_wheel.hpp"

namespace wheelyard::check {

struct BuiltBinary {
  enum class Use {
    unknown,  // Python code or another binary may open it by its path, or nothing does
    program,  // it is a program, or only programs load it
    python,   // it is a module, or a module loads it
  };

  const Library& library;
  const binary::Binary& slice;
  const binary::Making& making;
  Use use;

  bool is_program() const { return use == Use::program && (making.is_executable || audit::is_program(slice)); }
};

// One for each architecture of each binary in the wheel's graphs.
std::vector<BuiltBinary> built_binaries(const JudgedWheel& wheel);

// Whether it is a Linux wheel for that C library.
bool is_for_libc(const JudgedWheel& wheel, audit::Libc libc);

}  // namespace wheelyard::check
