#include "binary/device/sycl.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "binary/paged_reader.hpp"

namespace wheelyard::binary::device {
namespace {

constexpr std::string_view spirv_magic = "\x03\x02\x23\x07";
constexpr std::string_view ar_magic = "!<arch>\n";
constexpr std::string_view zstd_magic = "\x28\xb5\x2f\xfd";
constexpr uint64_t sycl_alignment = 16;
constexpr uint64_t ar_header_size = 60;

using TargetSizes = std::map<std::string, uint64_t>;

// A member of the archive is named by a GPU's version, as in "64.12.60.7". These are ocloc's names for them.
std::string intel_target_of(const std::string& member) {
  static const std::map<std::string, std::string> names{
      {"12.55", "acm-g10"}, {"12.56", "acm-g11"}, {"12.57", "acm-g12"}, {"12.60", "pvc"},    {"12.61", "pvc-vg"},
      {"12.70", "mtl-u"},   {"12.71", "mtl-h"},   {"12.74", "arl-h"},   {"20.1", "bmg-g21"}, {"20.2", "bmg-g31"},
      {"20.4", "lnl-m"},    {"30.0", "ptl-h"},    {"30.1", "ptl-u"}};
  if (member == "generic_ir") return "spir64";
  const Strings parts = split(member, '.');
  return parts.size() == 4 ? value_or(names, parts[1] + "." + parts[2], "intel-" + member.substr(parts[0].size() + 1))
                           : member;
}

// Returns where the archive ends. `read` gives fewer bytes than asked for at the end of what can be read.
uint64_t add_archive_members(const std::function<std::string(uint64_t, uint64_t)>& read, TargetSizes& sizes,
                             Budget& budget) {
  for (uint64_t at = ar_magic.size();;) {
    const std::string header = read(at, ar_header_size);
    if (header.size() < ar_header_size || !header.ends_with("`\n")) return at;
    const auto size = parse_unsigned(trim(std::string_view(header).substr(48, 10)));
    if (!size) throw Error("a member of its archive has no size");
    budget.count_entry();
    const std::string name = name_at(header.substr(0, 16), 0);
    if (!name.empty() && !name.starts_with("pad_")) sizes[intel_target_of(name)] += *size;
    at += ar_header_size + *size + *size % 2;
  }
}

// A frame does not state its own size, so its blocks are walked.
uint64_t zstd_frame_size(const std::function<std::string(uint64_t, uint64_t)>& read) {
  const auto number = [&](uint64_t at, size_t width) {
    return decode_uint(slice(read(at, width), 0, width, "a frame"));
  };
  const uint64_t descriptor = number(4, 1);
  const bool is_one_segment = (descriptor & 0x20) != 0;
  const uint64_t size_width = descriptor >> 6 == 0 ? static_cast<uint64_t>(is_one_segment) : 1U << (descriptor >> 6);
  uint64_t at = 5 + (is_one_segment ? 0 : 1) + ((1U << (descriptor & 3)) >> 1) + size_width;
  for (bool is_last = false; !is_last;) {
    const uint64_t block = number(at, 3);
    is_last = (block & 1) != 0;
    const bool is_one_byte_repeated = ((block >> 1) & 3) == 1;
    at += 3 + (is_one_byte_repeated ? 1 : block >> 3);
  }
  return at + (descriptor & 4);  // a checksum
}

class SyclSection {
 public:
  SyclSection(const ByteSource& source, const NamedSection& section, Budget& budget)
      : file_(source), section_(section), budget_(budget) {}

  TargetSizes read_images() {
    const auto read = [this](uint64_t offset, uint64_t size) { return read_in_image(offset, size); };
    for (; image_ < section_.size; image_ = align_up(image_, sycl_alignment)) {
      const std::string start = read(0, sycl_alignment);
      if (start.starts_with(zstd_magic)) {
        image_ += add_compressed(zstd_frame_size(read));
      } else if (start.starts_with(ar_magic)) {
        image_ += add_archive_members(read, sizes_, budget_);
      } else {
        // Plain SPIR-V does not say where it ends, so it is charged with all up to the next image.
        if (start.starts_with(spirv_magic)) is_in_spirv_ = true;
        if (!is_in_spirv_ && start.find_first_not_of('\0') != std::string::npos) throw unknown_image();
        if (is_in_spirv_) sizes_["spir64"] += start.size();
        image_ += start.size();
      }
    }
    return sizes_;
  }

  std::string kernel;
  // The images of a section are for the same GPUs, so one that was read to its end names them all.
  bool may_have_other_targets() const { return has_cut_archive_ && !has_whole_archive_; }

 private:
  Error unknown_image() const {
    return Error(fmt::format("the image at offset {:#x} is of an unknown kind", section_.offset + image_));
  }

  std::string read_in_image(uint64_t offset, uint64_t size) {
    const uint64_t at = std::min(image_ + offset, section_.size);
    return file_.read(section_.offset + at, std::min(size, section_.size - at), "an image");
  }

  uint64_t add_compressed(uint64_t frame_size) {
    check_range(image_, frame_size, section_.size, "an image");
    budget_.count_entry();
    const std::string stored = read_in_image(0, std::min(frame_size, max_stored_prefix));
    const uint64_t size = ZSTD_getFrameContentSize(stored.data(), stored.size());
    if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR) throw unknown_image();
    TargetSizes members;
    bool is_whole_archive = false;
    expand_until({stored, Compression::zstd, size}, budget_, [&](std::string_view start) {
      if (const size_t at = start.find("_ZTS"); kernel.empty() && at != std::string_view::npos) {
        kernel = name_at(start, at);
      }
      members.clear();
      if (start.starts_with(spirv_magic)) {
        members["spir64"] = size;
        return true;
      }
      if (!start.starts_with(ar_magic)) throw unknown_image();
      const auto read = [&](uint64_t offset, uint64_t length) {
        return std::string(start.substr(std::min<uint64_t>(offset, start.size()), length));
      };
      is_whole_archive = add_archive_members(read, members, budget_) >= size || start.size() == size;
      return is_whole_archive;
    });
    has_whole_archive_ |= is_whole_archive;
    has_cut_archive_ |= !is_whole_archive && !members.contains("spir64");
    double total = 1;
    for (const auto& [target, bytes] : members) total += static_cast<double>(bytes);
    for (const auto& [target, bytes] : members) {
      sizes_[target] += static_cast<uint64_t>(static_cast<double>(frame_size) * (static_cast<double>(bytes) / total));
    }
    return frame_size;
  }

  PagedReader file_;
  const NamedSection& section_;
  Budget& budget_;
  uint64_t image_ = 0;  // its offset in the section
  bool is_in_spirv_ = false;
  bool has_whole_archive_ = false;
  bool has_cut_archive_ = false;
  TargetSizes sizes_;
};

}  // namespace

void read_sycl_images(const ByteSource& source, const NamedSection& section, Container& container, Budget& budget) {
  SyclSection images(source, section, budget);
  for (const auto& [target, size] : images.read_images()) {
    container.entries.push_back({.kind = Kind::sycl, .target = target, .offset = section.offset, .size = size});
  }
  if (container.kernel.empty()) container.kernel = images.kernel;
  if (images.may_have_other_targets()) throw Error("its images are too large to list all their targets");
}

}  // namespace wheelyard::binary::device
