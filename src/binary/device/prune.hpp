#pragma once

// Drops the device code that some GPUs do not use, without moving an address.
//
// Every fatbin and bundle still starts where it did, so no pointer, relocation or section changes, in ELF or PE. What
// is dropped becomes zeros, which deflate removes: the download shrinks, and the installed file does not. What is kept
// is all that a driver could choose for those GPUs, so each loads the same bytes as before.

#include <memory>
#include <span>
#include <string>

#include "base/patch.hpp"
#include "binary/device/gpu.hpp"

namespace wheelyard::binary::device {

struct Pruned {
  Patch patch;                 // keeps the file's size; empty if nothing is dropped
  DeviceCode code;             // as it reads back after the patch
  uint64_t dropped_bytes = 0;  // that become zeros
  std::string refusal;         // why the file, or a part of it, is left whole; empty if nothing is
};

// `code` is that of `file`. Code for other vendors than those of the GPUs stays. Throws if the result does not read
// back as intended.
Pruned prune(const std::shared_ptr<const ByteSource>& file, const DeviceCode& code, std::span<const Gpu> gpus);

}  // namespace wheelyard::binary::device
