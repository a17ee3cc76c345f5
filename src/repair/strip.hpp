#pragma once

// Strips binaries with the `strip` program that suits their architecture.

#include <atomic>
#include <memory>
#include <string>

#include "base/io/file.hpp"

namespace wheelyard::repair {

// Runs `strip -s` on temporary copies, which last as long as it does. Safe to share among threads.
class Stripper {
 public:
  // Uses $STRIP, or else the strip program that suits the architecture.
  explicit Stripper(const std::string& arch);

  std::shared_ptr<const ByteSource> strip(const ByteSource& binary);

 private:
  std::string program_;
  TempDir folder_;
  std::atomic<unsigned> count_ = 0;
};

}  // namespace wheelyard::repair
