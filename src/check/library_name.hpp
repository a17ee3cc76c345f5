#pragma once

// Reads the file names of libraries, on any system.

#include <optional>
#include <string>

namespace wheelyard::check {

// Without the hashes that bundling adds: "liba-0123abcd.so.1" and "liba.0123abcd.so.1" give "liba.so.1". A DLL's hash
// has 32 digits.
std::string without_hash(std::string file_name);

struct NumberedName {
  std::string stem;  // in lower case, without "lib"
  std::string major;
};

// "libcudart.so.12.4", "libcudart.12.dylib" and "cudart64_120.dll" all give {"cudart", "12"}.
std::optional<NumberedName> numbered_name(const std::string& file_name);

}  // namespace wheelyard::check
