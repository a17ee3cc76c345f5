#pragma once

// Reads a fatbin or a HIP bundle by asking for one range of bytes after another, each beyond the last. So the same
// reader serves a stream that passes once, and a file that can be read anywhere.

#include <memory>

#include "base/bytes.hpp"
#include "binary/device/expand.hpp"

namespace wheelyard::binary::device {

// A container starts with this many bytes that tell its format, at a multiple of this.
inline constexpr uint64_t container_magic_size = 8;
// An entry of up to this size, expanded, is searched for a kernel even if the entries before it have one.
inline constexpr uint64_t max_size_without_kernels = 32 << 10;

class ContainerReader {
 public:
  virtual ~ContainerReader() = default;

  struct Range {
    uint64_t offset = 0;
    uint64_t size = 0;  // at most max_stored_prefix
  };

  bool is_done() const { return !next_; }
  const Range& wanted() const { return wanted_; }
  // Hands over the wanted bytes. Throws if they are damaged.
  void take(std::string_view bytes) {
    const Step step = std::move(next_);
    next_ = nullptr;
    step(bytes);
  }

  Container container;

 protected:
  using Step = std::function<void(std::string_view)>;
  void want(uint64_t offset, uint64_t size, Step then) {
    wanted_ = {offset, size};
    next_ = std::move(then);
  }

 private:
  Range wanted_;
  Step next_;
};

// Each gives null unless `magic` starts a container of its format in a known version. The budget must outlive it.
std::unique_ptr<ContainerReader> fatbin_reader(uint64_t offset, std::string_view magic, Budget& budget);
std::unique_ptr<ContainerReader> bundle_reader(uint64_t offset, std::string_view magic, Budget& budget);

inline constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
inline constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view compressed_bundle_magic = "CCOB";

}  // namespace wheelyard::binary::device
