#pragma once

// Whether a file or a wheel runs on a GPU, and from which driver on. Each container with kernels is judged by itself,
// because the union of a file's targets hides gaps.

#include <span>

#include "binary/device/gpu.hpp"

namespace wheelyard::binary::device {

// Worst first. `not_needed` is for a file with no kernels for the GPU's vendor; a wheel with none has `none`.
enum class Status : uint8_t { none, partial, unverified, covered, not_needed };
std::string_view name_of(Status status);

// The best fit of any of its entries.
Fit fit(const Container& container, const Gpu& gpu);

// Whether it has kernels, but none in the entry that this GPU takes, as when they stand under an #if.
bool leaves_kernels_out(const Container& container, const Gpu& gpu);

struct Coverage {
  Status status = Status::not_needed;
  size_t fitting = 0;  // of `total` containers with kernels
  size_t total = 0;
  std::string kernel;        // the mangled name of one that will not run, if known
  std::string why;           // it is unverified
  CudaVersion min_cuda = 0;  // what the entries that the driver would take need
  bool needs_jit = false;    // some of them are compiled when they load
};

Coverage coverage(const DeviceCode& code, const Gpu& gpu);

// Whether it holds containers that nothing registers, as cuBLASLt does. Such a library chooses among its kernels, so
// a gap in it may be harmless, and pruning it is not safe.
bool picks_at_run_time(const DeviceCode& code);

// A wheel's file. The code must outlive this.
struct File {
  std::string name;
  const DeviceCode* code = nullptr;
};

// Files of which a package loads one have the same group: their paths differ only in the name of a toolkit or an
// architecture, as with libx_cuda128.so, libx_cuda130.so and libx_rocm72.so, or sm90/ops.so and sm100/ops.so.
// All of Ascend's loose kernels are one group.
std::string group_of(const File& file);

struct FileCoverage {
  std::string file;
  Coverage coverage;
  bool decides = true;  // false if another file of its group does better, or as well with an older driver
};

struct WheelCoverage {
  Status status = Status::none;  // that of the deciding files; `partial` if some have code that fits and some lack it
  std::vector<FileCoverage> files;  // all but those that are `not_needed`
  CudaVersion min_cuda = 0;
  bool needs_jit = false;
};

WheelCoverage coverage(std::span<const File> files, const Gpu& gpu);

// The oldest driver that loads the code on some GPU. Of a group, the file that asks least counts.
CudaVersion min_cuda(const DeviceCode& code);
CudaVersion min_cuda(std::span<const File> files);

// The GPUs worth asking about: the known ones of each vendor that the files have code for, and any other that an entry
// names. In order of vendor and age.
std::vector<Gpu> candidate_gpus(std::span<const File> files);

}  // namespace wheelyard::binary::device
