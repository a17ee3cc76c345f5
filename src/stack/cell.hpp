#pragma once

// A cell is one combination of Python, platform and variant in the matrix. A selector picks cells by their ids.

#include <string>
#include <string_view>

#include "base/text/text.hpp"

namespace wheelyard::stack {

enum class System { linux_glibc, linux_musl, windows, macos };

struct Cell {
  std::string id;        // cp313t-manylinux_x86_64-xpu
  std::string plain_id;  // cp313t-manylinux_x86_64, which is cibuildwheel's identifier
  std::string python;    // 3.13t
  std::string abi;       // cp313t
  std::string platform;  // manylinux_x86_64
  std::string arch;      // x86_64, as the platform spells it: amd64 for win_amd64, x86 for win32
  std::string variant;   // xpu; empty without a variant axis
  System system = System::linux_glibc;

  bool is_linux() const { return system == System::linux_glibc || system == System::linux_musl; }
};

// Throws a UsageError if the Python is misspelt or the platform is unknown.
Cell make_cell(std::string_view python, std::string_view platform, std::string_view variant = {});

const Strings& known_platforms();
// The platform of this machine, as in manylinux_x86_64.
std::string host_platform();

// Shell patterns over cell ids, separated by white space, with braces expanded: "cp3{11,12}-* *-xpu".
class Selector {
 public:
  Selector() = default;  // matches every cell
  explicit Selector(const Strings& patterns);

  // A pattern may match the id with or without its variant.
  bool matches(const Cell& cell) const;
  const Strings& patterns() const { return patterns_; }

 private:
  Strings patterns_;
};

}  // namespace wheelyard::stack
