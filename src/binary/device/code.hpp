#pragma once

// The accelerator code in one file, as plain data. "binary/device/scanner.hpp" reads it, and
// "binary/device/coverage.hpp" says what it runs on. Offsets are in the file.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wheelyard::binary::device {

enum class Vendor : uint8_t { nvidia, amd, intel, ascend };
enum class Kind : uint8_t { cubin, ptx, lto, hip, sycl, ascend, unknown };
enum class Compression : uint8_t { none, lz4, zstd };

// A version of CUDA, as 100 * major + minor. A driver is known by the newest version that it supports. 0 is none.
using CudaVersion = unsigned;

// The code for one architecture.
struct Entry {
  Kind kind = Kind::unknown;
  std::string target;  // sm_90a, compute_90, lto_90, gfx90a:xnack+, spir64, pvc, ascend910b1
  // In a fatbin, the header and the padded payload; in a plain bundle, the code object. Where one stream holds several
  // entries, `offset` is the stream's and `size` is the entry's share of it.
  uint64_t offset = 0;
  uint64_t size = 0;
  Compression compression = Compression::none;
  bool lacks_kernels = false;  // all of it was read, and it has none

  // CUDA only.
  unsigned arch = 0;  // 90
  char suffix = 0;    // 'a', 'f' or none
  CudaVersion min_cuda = 0;
};

enum class Form : uint8_t { fatbin, bundle, compressed_bundle, sycl_images, ascend_section, object };

enum class Role : uint8_t {
  registered,   // the library hands it to the runtime when it loads
  linked,       // the same, and the device link of -rdc made it
  relocatable,  // an input of that link, from which the driver can link anew
  loose,        // the program chooses at run time whether to load it
};

// Alternatives for the same kernels, of which the runtime takes one: usually all that one source file became.
struct Container {
  Form form = Form::fatbin;
  Vendor vendor = Vendor::nvidia;
  Role role = Role::registered;
  uint64_t offset = 0;
  uint64_t size = 0;  // with its header, and without the zeros after it
  std::vector<Entry> entries;
  bool has_kernels = false;  // also true where that could not be told
  std::string kernel;        // one kernel's mangled name, if any was found
};

// Code that is there, but could not be read.
struct Unread {
  std::optional<Vendor> vendor;
  std::string why;
};

struct DeviceCode {
  std::vector<Container> containers;  // by offset
  std::vector<Unread> unread;
  bool kpack = false;  // its HIP code was moved to .kpack files; `unread` says so too

  bool empty() const { return containers.empty() && unread.empty(); }
};

std::string_view name_of(Kind kind);

// The bytes that one kind and target take.
struct Share {
  Kind kind = Kind::unknown;
  std::string target;
  uint64_t bytes = 0;
};

// Adds a file's entries to `shares`, which stay in order of kind and architecture.
void add_shares(std::vector<Share>& shares, const DeviceCode& code);
std::vector<Share> shares_of(const DeviceCode& code);

// Orders names by the value of their digits: sm_90 comes before sm_100.
bool target_less(std::string_view a, std::string_view b);

}  // namespace wheelyard::binary::device
