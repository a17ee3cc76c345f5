#pragma once

// What a wheel is made of and what it runs on, as plain data. `wheelyard inspect` prints it, and the run record keeps
// it for each checked wheel. The names of the members are keys in JSON, so they must not change.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/text/json_fwd.hpp"
#include "base/text/text.hpp"

namespace wheelyard::report {

// The entries of one kind for one architecture.
struct TargetSize {
  std::string kind;    // "cubin"
  std::string target;  // "sm_90a"
  uint64_t bytes = 0;  // as installed
};

struct InspectedFile {
  std::string file;
  uint64_t size = 0;
  uint64_t compressed = 0;
  std::vector<TargetSize> device_code;
  Strings unread;  // why some of its device code could not be read
};

// How one file fares on a GPU.
struct FileSupport {
  std::string file;
  std::string status;    // "covered", "partial", "none" or "unverified"
  uint64_t fitting = 0;  // of `total` fatbins or bundles with kernels
  uint64_t total = 0;
  std::string kernel;  // one that will not run
  std::string why;     // it is unverified
  bool needs_jit = false;
  bool decides = true;             // false if the package can load another file instead, which does no worse
  bool picks_at_run_time = false;  // it chooses among its kernels, so a gap may be harmless
};

struct GpuSupport {
  std::string gpu;
  std::string vendor;  // "NVIDIA"
  std::string status;
  std::string min_driver;
  bool needs_jit = false;
  std::vector<FileSupport> files;
};

// What keeps one file from PyTorch's stable ABI.
struct UnstableTorchFile {
  std::string file;
  uint64_t count = 0;
  Strings symbols;  // the first few, readable
};

struct Inspection {
  std::string wheel;
  uint64_t size = 0;
  uint64_t installed_size = 0;
  uint64_t file_count = 0;
  std::vector<InspectedFile> files;  // largest first
  std::vector<TargetSize> device_code;
  Strings runs_on;
  std::vector<GpuSupport> gpus;  // by vendor and age
  std::string min_driver;
  std::string min_cuda;
  std::string python_floor;
  std::string torch_floor;
  std::string why_no_torch_floor;        // empty too if the wheel takes nothing from PyTorch
  std::string torch_floor_confirmed_by;  // the release of the floor, if it is at hand and exports all the functions
  std::vector<UnstableTorchFile> unstable_torch_files;
};

Json inspection_json(const Inspection& inspection);
// Fits a screen, unless `is_verbose`.
std::string inspection_text(const Inspection& inspection, bool is_verbose);
// One page that needs no other file and fetches nothing.
std::string inspection_page(const std::vector<Inspection>& inspections);

// "libx.so has code in 3 of 65 units, and none for add(int)", or why it is unverified.
std::string support_words(const FileSupport& file);
// "libx.so: at::empty(), c10::warn() and 12 more"
std::string describe_unstable(const UnstableTorchFile& file);
// The driver, the Python and the PyTorch that it needs, as pairs of a term and a phrase.
std::vector<std::pair<std::string, std::string>> floors_of(const Inspection& inspection);
uint64_t device_bytes(const std::vector<TargetSize>& code);

}  // namespace wheelyard::report
