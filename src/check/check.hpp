#pragma once

// Proves, without running anything, that wheels are well formed and that their binaries link. The rules are in rules/.

#include <vector>

#include "base/io/file.hpp"
#include "check/finding.hpp"

namespace wheelyard::check {

struct CheckOptions {
  // Wheels, folders of wheels, environments and folders of libraries. They provide, and are not judged.
  std::vector<fs::path> against;
  Strings provided;      // patterns of libraries that users have and this machine may not
  unsigned threads = 0;  // one per core
};

// The wheels also provide for each other. A damaged one is a finding, like any other fault; a damaged provider throws.
CheckResult check_wheels(const std::vector<fs::path>& wheels, const CheckOptions& options);

}  // namespace wheelyard::check
