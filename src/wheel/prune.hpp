#pragma once

// Makes a slim wheel: one without the device code that the named GPUs do not use.

#include <span>
#include <string>
#include <vector>

#include "binary/device/prune.hpp"
#include "wheel/rewrite.hpp"

namespace wheelyard::wheel {

struct Pruning {
  struct File {
    std::string name;
    binary::device::Pruned pruned;
  };
  std::vector<File> files;  // all that have device code

  // The device code of the slim wheel. It points into this.
  std::vector<binary::device::File> device_files() const;
  // A sentence for each reason that files, or parts of them, are left whole.
  Strings warnings() const;
  // One line.
  std::string summary() const;
};

// Adds the patches to `rewrite`, which must have no others. The contents must have been scanned with device code.
// Throws if the wheel has device code, but none at all for one of the GPUs.
Pruning plan_pruning(const Contents& contents, std::span<const binary::device::Gpu> gpus, Rewrite& rewrite,
                     unsigned threads = 0);

}  // namespace wheelyard::wheel
