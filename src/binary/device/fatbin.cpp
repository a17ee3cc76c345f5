// A CUDA fatbin is a header of 16 bytes and then entries, each a header of 64 bytes or more and a payload. NVIDIA does
// not document it, so what is not known here is reported as unknown.

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "binary/device/container_reader.hpp"
#include "binary/device/sections.hpp"
#include "binary/elf/format.hpp"

namespace wheelyard::binary::device {
namespace {

constexpr uint64_t fatbin_header_size = 16;
constexpr uint64_t fatbin_entry_header_size = 64;
constexpr uint64_t fatbin_entry_version = 0x101;
namespace fatbin_flag {
constexpr uint64_t lz4 = 0x2000, zstd = 0x8000, suffix_a = 0x100000, suffix_f = 0x200000;
}
constexpr CudaVersion first_cuda_with_zstd = 1204;

CudaVersion cuda_that_wrote_ptx(unsigned major, unsigned minor) {
  if (major == 8 && minor >= 5) return 1200 + minor + 1;
  if (major >= 7) return (major + 4) * 100 + minor;
  return major == 6 && minor >= 3 ? 1000 + minor - 3 : 900;
}

// The major version of the toolkit that made a cubin, or 0 if this much of it does not say.
unsigned cuda_major_of_cubin(std::string_view cubin) {
  constexpr std::string_view release = "Cuda compilation tools, release ";
  if (cubin.size() < 24) return 0;
  if (cubin[8] == 7) return decode_uint(cubin.substr(20, 2)) / 10;
  const size_t at = cubin.find(release);
  return at == std::string_view::npos ? 0 : parse_unsigned(cubin.substr(at + release.size(), 2)).value_or(0);
}

// The name that follows `marker`, if all of it is in the text.
std::string name_after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  if (at == std::string_view::npos) return "";
  const std::string name = name_at(text, at + marker.size());
  return at + marker.size() + name.size() < text.size() ? name : "";
}

class FatbinReader final : public ContainerReader {
 public:
  FatbinReader(uint64_t offset, Budget& budget) : budget_(budget), at_(offset + fatbin_header_size) {
    container.offset = offset;
    want(offset + container_magic_size, 8, [this](std::string_view size) {
      end_ = checked_add(at_, decode_uint(size));
      container.size = end_ - container.offset;
      next_entry();
    });
  }

 private:
  void next_entry() {
    if (at_ == end_) return finish();
    check_range(at_, fatbin_entry_header_size, end_, "an entry's header");
    want(at_, fatbin_entry_header_size, [this](std::string_view header) { read_entry(header); });
  }

  void read_entry(std::string_view header) {
    budget_.count_entry();
    const auto field = [&](size_t at, size_t width) { return decode_uint(header.substr(at, width)); };
    const uint64_t header_size = field(4, 4);
    const uint64_t payload_size = field(8, 8);
    const uint64_t flags = field(40, 8);
    if (header_size < fatbin_entry_header_size) throw Error(fmt::format("an entry's header has {} bytes", header_size));
    Entry& entry = container.entries.emplace_back();
    entry.offset = at_;
    entry.size = checked_add(header_size, payload_size);
    check_range(at_, entry.size, end_, "an entry");
    at_ += entry.size;
    entry.arch = field(28, 4);
    if ((flags & fatbin_flag::suffix_f) != 0) entry.suffix = 'f';
    if ((flags & fatbin_flag::suffix_a) != 0) entry.suffix = 'a';
    if ((flags & fatbin_flag::lz4) != 0) entry.compression = Compression::lz4;
    if ((flags & fatbin_flag::zstd) != 0) entry.compression = Compression::zstd;

    const bool is_compressed = entry.compression != Compression::none;
    const bool is_known = field(2, 2) == fatbin_entry_version && (is_compressed || field(16, 4) == 0);
    name_entry(entry, is_known ? field(0, 2) : 0);
    if (entry.kind == Kind::ptx) entry.min_cuda = cuda_that_wrote_ptx(field(26, 2), field(24, 2));

    if (entry.kind == Kind::unknown) container.has_kernels = true;
    if (entry.kind != Kind::cubin && entry.kind != Kind::ptx) return next_entry();

    // One kernel and one cubin's toolkit answer for the whole fatbin, so most large entries are never expanded.
    const uint64_t size = is_compressed ? field(56, 8) : payload_size;
    const bool is_first_cubin = entry.kind == Kind::cubin && !has_seen_cubin_;
    if (!container.kernel.empty() && !is_first_cubin && size > max_size_without_kernels) return next_entry();
    const uint64_t stored_size = is_compressed ? field(16, 4) : payload_size;
    check_range(0, stored_size, payload_size, "an entry's compressed data");
    want(entry.offset + header_size, std::min(stored_size, max_stored_prefix), [this, size](std::string_view stored) {
      look_into({stored, container.entries.back().compression, size});
      next_entry();
    });
  }

  static void name_entry(Entry& entry, uint64_t kind) {
    entry.kind = Kind::unknown;
    if (kind == 1) entry.kind = Kind::ptx;
    if (kind == 2) entry.kind = Kind::cubin;
    if (kind == 8) entry.kind = Kind::lto;
    std::string_view prefix = "sm";
    if (entry.kind == Kind::ptx) prefix = "compute";
    if (entry.kind == Kind::lto) prefix = "lto";
    entry.target = fmt::format("{}_{}", prefix, entry.arch);
    if (entry.suffix != 0) entry.target += entry.suffix;
  }

  void look_into(const Payload& payload) {
    Entry& entry = container.entries.back();
    const bool is_ptx = entry.kind == Kind::ptx;
    bool is_whole = false;
    std::string kernel;
    expand_until(payload, budget_, [&](std::string_view start) {
      is_whole = start.size() == payload.expanded_size;
      kernel = is_ptx ? name_after(start, ".entry ") : look_into_cubin(start, is_whole);
      if (container.kernel.empty()) container.kernel = kernel;
      return !container.kernel.empty() && (is_ptx || cuda_major_ != 0);
    });
    entry.lacks_kernels = is_whole && kernel.empty();
    if (is_whole) is_read_through_ = true;
    if (!entry.lacks_kernels) container.has_kernels = true;
  }

  // Returns the name of a kernel, if it finds one.
  std::string look_into_cubin(std::string_view start, bool is_whole) {
    constexpr unsigned kernel_bit = 0x10;
    if (!start.starts_with(elf::magic)) throw Error("a cubin is not an ELF file");
    has_seen_cubin_ = true;
    if (cuda_major_ == 0) cuda_major_ = cuda_major_of_cubin(start);
    // The symbols are found through a table at the end. But the sections' names come first, and only a kernel has a
    // section for its parameters.
    return is_whole ? first_function(start, kernel_bit) : name_after(start, ".nv.constant0.");
  }

  void finish() {
    if (!is_read_through_ && !container.entries.empty()) container.has_kernels = true;
    for (Entry& entry : container.entries) {
      if (entry.kind == Kind::cubin) entry.min_cuda = cuda_major_ * 100;
      if (entry.compression == Compression::zstd) entry.min_cuda = std::max(entry.min_cuda, first_cuda_with_zstd);
    }
  }

  Budget& budget_;
  uint64_t at_;
  uint64_t end_ = 0;
  unsigned cuda_major_ = 0;
  bool has_seen_cubin_ = false;
  bool is_read_through_ = false;  // some entry was seen to its end
};

}  // namespace

std::unique_ptr<ContainerReader> fatbin_reader(uint64_t offset, std::string_view magic, Budget& budget) {
  const bool is_known = magic.starts_with(fatbin_magic) && decode_uint(magic.substr(4, 2)) == 1 &&
                        decode_uint(magic.substr(6, 2)) == fatbin_header_size;
  return is_known ? std::make_unique<FatbinReader>(offset, budget) : nullptr;
}

}  // namespace wheelyard::binary::device
