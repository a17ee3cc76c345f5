// A HIP bundle is a table of code objects, each with an offset, a size and an id that ends in its target. A compressed
// one is a header and one stream that holds a plain bundle. See Clang's "Clang Offload Bundler".

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "binary/device/container_reader.hpp"

namespace wheelyard::binary::device {
namespace {

// The symbol of a kernel's descriptor is the kernel's name and ".kd".
std::string hip_kernel_in(std::string_view code) {
  const size_t end = code.find(std::string_view(".kd\0", 4));
  if (end == std::string_view::npos) return "";
  const size_t before = code.rfind('\0', end);
  return name_at(code.substr(0, end), before == std::string_view::npos ? 0 : before + 1);
}

// "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+" gives "gfx90a:xnack+".
void name_bundle_entry(Entry& entry, std::string_view id) {
  constexpr std::string_view system = "-amd-amdhsa-";
  const size_t at = id.find(system);
  if (!id.starts_with("hip") || at == std::string_view::npos) {
    entry.target = name_at(id, 0);
    return;
  }
  entry.kind = Kind::hip;
  entry.target = name_at(id, id.find_first_not_of('-', at + system.size()));
}

class PlainBundleReader final : public ContainerReader {
 public:
  PlainBundleReader(uint64_t offset, Budget& budget) : budget_(budget), at_(offset + bundle_magic.size() + 8) {
    container = {.form = Form::bundle, .vendor = Vendor::amd, .offset = offset};
    want(offset + container_magic_size, at_ - offset - container_magic_size, [this](std::string_view rest) {
      if (!rest.starts_with(bundle_magic.substr(container_magic_size))) throw Error("it is not a bundle");
      entries_left_ = decode_uint(rest.substr(rest.size() - 8));
      next_entry();
    });
  }

  bool is_in_table() const { return entries_left_ > 0 || container.size == 0; }

 private:
  void next_entry() {
    constexpr uint64_t fields_size = 24;
    constexpr uint64_t max_id_size = 1024;
    container.size = std::max(container.size, at_ - container.offset);
    if (entries_left_ == 0) return look_for_kernels(0);
    budget_.count_entry();
    want(at_, fields_size, [this](std::string_view bytes) {
      ByteCursor fields(bytes, "a bundle's entry");
      Entry entry;
      entry.offset = checked_add(container.offset, fields.u64());
      entry.size = fields.u64();
      const uint64_t id_size = fields.u64();
      if (id_size > max_id_size) throw Error(fmt::format("an entry's id has {} bytes", id_size));
      at_ += fields_size + id_size;
      want(at_ - id_size, id_size, [this, entry](std::string_view id) { add_entry(entry, id); });
    });
  }

  void add_entry(Entry entry, std::string_view id) {
    --entries_left_;
    if (!id.starts_with("host-")) {
      name_bundle_entry(entry, id);
      container.size = std::max(container.size, checked_add(entry.offset, entry.size) - container.offset);
      container.entries.push_back(std::move(entry));
    }
    next_entry();
  }

  // Goes through the entries from `index` on. The dynamic symbols of a code object follow only its notes.
  void look_for_kernels(size_t index) {
    const std::vector<Entry>& entries = container.entries;
    const auto is_passed_over = [&](const Entry& of) {
      return has_seen_kernels_ && of.size > max_size_without_kernels;
    };
    while (index < entries.size() && is_passed_over(entries[index])) ++index;
    // A compressed stream may reach its limit before the last entry.
    container.has_kernels = has_seen_kernels_ || index < entries.size();
    if (index == entries.size()) return;
    want(entries[index].offset, std::min(entries[index].size, max_stored_prefix), [this, index](std::string_view code) {
      budget_.count_expanded(code.size());  // entries may overlap
      Entry& entry = container.entries[index];
      const std::string kernel = hip_kernel_in(code);
      entry.lacks_kernels = kernel.empty() && code.size() == entry.size && code.starts_with("\177ELF");
      if (!entry.lacks_kernels) has_seen_kernels_ = true;
      if (container.kernel.empty()) container.kernel = kernel;
      look_for_kernels(index + 1);
    });
  }

  Budget& budget_;
  uint64_t at_;
  uint64_t entries_left_ = 0;
  bool has_seen_kernels_ = false;  // or code that may have some
};

class CompressedBundleReader final : public ContainerReader {
 public:
  // The header goes on with two sizes of this width, and 8 bytes of a hash.
  CompressedBundleReader(uint64_t offset, size_t width, Budget& budget) : budget_(budget) {
    container = {.form = Form::compressed_bundle, .vendor = Vendor::amd, .offset = offset};
    want(offset + container_magic_size, 2 * width, [this, width](std::string_view sizes) {
      const uint64_t header_size = container_magic_size + 2 * width + 8;
      container.size = decode_uint(sizes.substr(0, width));
      check_range(0, header_size, container.size, "its header");
      checked_add(container.offset, container.size);
      const uint64_t size = decode_uint(sizes.substr(width));
      want(container.offset + header_size, std::min(container.size - header_size, max_stored_prefix),
           [this, size](std::string_view stored) { read_stream({stored, Compression::zstd, size}); });
    });
  }

 private:
  void read_stream(const Payload& payload) {
    PlainBundleReader plain(0, budget_);
    expand_until(payload, budget_, [&](std::string_view start) {
      if (!start.starts_with(bundle_magic)) throw Error("its stream holds no bundle");
      while (!plain.is_done()) {
        const auto [offset, size] = plain.wanted();
        if (offset > start.size() || size > start.size() - offset) return false;
        plain.take(start.substr(offset, size));
      }
      return true;
    });
    if (plain.is_in_table()) throw Error("its table of targets has no end");
    check_range(0, plain.container.size, payload.expanded_size, "the bundle in its stream");
    container.has_kernels = plain.container.has_kernels;
    container.kernel = plain.container.kernel;
    container.entries = std::move(plain.container.entries);
    double total = 1;
    for (const Entry& entry : container.entries) total += static_cast<double>(entry.size);
    for (Entry& entry : container.entries) {
      entry.offset = container.offset;
      entry.size =
          static_cast<uint64_t>(static_cast<double>(container.size) * (static_cast<double>(entry.size) / total));
      entry.compression = Compression::zstd;
    }
  }

  Budget& budget_;
};

}  // namespace

std::unique_ptr<ContainerReader> bundle_reader(uint64_t offset, std::string_view magic, Budget& budget) {
  constexpr uint64_t zstd_method = 1;
  if (bundle_magic.starts_with(magic)) return std::make_unique<PlainBundleReader>(offset, budget);
  if (!magic.starts_with(compressed_bundle_magic) || decode_uint(magic.substr(6, 2)) != zstd_method) return nullptr;
  const uint64_t version = decode_uint(magic.substr(4, 2));
  if (version != 2 && version != 3) return nullptr;
  return std::make_unique<CompressedBundleReader>(offset, version == 2 ? 4 : 8, budget);
}

}  // namespace wheelyard::binary::device
