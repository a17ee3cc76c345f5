#include "binary/device/scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "binary/device/objects.hpp"
#include "binary/device/sections.hpp"
#include "binary/device/sycl.hpp"
#include "binary/elf/format.hpp"

namespace wheelyard::binary::device {
namespace {

constexpr size_t scanner_head_size = 64;
// A wrapper is a magic, a version and two pointers, of which the first is to a container.
constexpr uint64_t wrapper_size = 24;

bool is_host_binary(std::string_view head) {
  return (head.starts_with(elf::magic) && !vendor_of_object(head)) || head.starts_with("MZ");
}

// The vendor of a file that is a fatbin or a bundle, in whatever version. A text may start with "CCOB" too.
std::optional<Vendor> vendor_of_container(std::string_view head) {
  if (head.starts_with(fatbin_magic)) return Vendor::nvidia;
  const bool is_compressed_bundle = head.starts_with(compressed_bundle_magic) && head.size() > 5 && head[5] == 0;
  return is_compressed_bundle || head.starts_with(bundle_magic) ? std::optional(Vendor::amd) : std::nullopt;
}

uint32_t native_word(const char* bytes) {
  uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

std::unique_ptr<ContainerReader> reader_for(uint64_t offset, std::string_view magic, Budget& budget) {
  auto reader = fatbin_reader(offset, magic, budget);
  return reader ? std::move(reader) : bundle_reader(offset, magic, budget);
}

// Gives the containers that the pass saw their roles, and reads the rest of the file's device code.
class SectionWalk {
 public:
  SectionWalk(const ByteSource& source, std::map<uint64_t, Container> passed)
      : source_(source), passed_(std::move(passed)), budget_(source.size()) {}

  DeviceCode walk() {
    try {
      sections_ = read_named_sections(source_);
    } catch (const Error&) {
      sections_.clear();  // only a fault here if the file has device code
    }
    if (sections_.empty() && !passed_.empty()) {
      code_.unread.push_back({passed_.begin()->second.vendor, "it has no sections to say which device code it loads"});
    }
    for (const NamedSection& section : sections_) read_section(section);
    if (!sycl_.entries.empty()) code_.containers.push_back(std::move(sycl_));
    for (auto& [offset, container] : passed_) {
      container.role = Role::loose;
      if (!container.entries.empty()) code_.containers.push_back(std::move(container));
    }
    std::ranges::stable_sort(code_.containers, {}, &Container::offset);
    for (const NamedSection& section : sections_) {
      if (section.name == ".nvFatBinSegment" || section.name == ".nvFatBi") {
        attempt(section, Vendor::nvidia, [&] { mark_linked(section); });
      }
    }
    return std::move(code_);
  }

 private:
  void attempt(const NamedSection& section, std::optional<Vendor> vendor, const std::function<void()>& read) {
    try {
      // Each may cost inflating from a checkpoint.
      constexpr size_t max_sections = 4096;
      if (++sections_walked_ > max_sections) {
        throw Error(fmt::format("the file has over {} sections of device code, the limit", max_sections));
      }
      check_range(section.offset, section.size, source_.size(), "it");
      // Sections that overlap must not multiply the work.
      bytes_walked_ += section.size;
      if (bytes_walked_ > source_.size()) throw Error("it overlaps another");
      read();
    } catch (const Error& error) {
      constexpr size_t max_unread = 16;
      const bool is_new_vendor = find_by(code_.unread, &Unread::vendor, vendor) == nullptr;
      if (code_.unread.size() >= max_unread && !is_new_vendor) return;
      code_.unread.push_back({vendor, fmt::format("section {}: {}", section.name, error.what())});
    }
  }

  void read_section(const NamedSection& section) {
    const std::string& name = section.name;
    const auto containers = [&](Vendor vendor, Role role) {
      attempt(section, vendor, [&] { read_containers(section, role); });
    };
    if (name == ".nv_fatbin" || name == ".nv_fatb") {
      containers(Vendor::nvidia, Role::registered);
    } else if (name == "__nv_relfatbin" || name == "__nv_rel") {
      containers(Vendor::nvidia, Role::relocatable);
    } else if (name == ".hip_fatbin" || name == ".hip_fat") {
      containers(Vendor::amd, Role::registered);
    } else if (name == ".rocm_kpack_ref" || name == ".rocm_kp") {
      code_.kpack = true;
      code_.unread.push_back({Vendor::amd, "its HIP code is in .kpack files, which other wheels supply"});
    } else if (name == ".llvm.offloading") {
      attempt(section, std::nullopt, [] { throw Error("LLVM's offload images, as for OpenMP, are not read"); });
    } else if (name.starts_with("__CLANG_OFFLOAD_BUNDLE__sycl-spir") || name == "__CLANG_") {
      if (sycl_.size == 0) sycl_.offset = section.offset;
      sycl_.size += section.size;
      attempt(section, Vendor::intel, [&] { read_sycl_images(source_, section, sycl_, budget_); });
    } else if (name.starts_with("__CLANG_OFFLOAD_BUNDLE__sycl-")) {
      attempt(section, name.find("amdgcn") == std::string::npos ? Vendor::nvidia : Vendor::amd,
              [] { throw Error("only SYCL images for Intel's GPUs are read"); });
    } else if (name.starts_with(ascend_section_prefix)) {
      attempt(section, Vendor::ascend, [&] { read_ascend_section(source_, section, code_.containers, budget_); });
    }
  }

  void read_containers(const NamedSection& section, Role role) {
    const uint64_t end = section.offset + section.size;
    for (uint64_t at = next_start(section.offset, end); at < end; at = next_start(at, end)) {
      Container container = with_context(fmt::format("at offset {:#x}", at), [&] { return container_at(at, end); });
      container.role = role;
      at += container.size;
      passed_.erase(passed_.lower_bound(container.offset), passed_.lower_bound(at));
      code_.containers.push_back(std::move(container));
    }
  }

  // Skips the zeros between containers. Reading them may mean inflating, so a short gap before a container that the
  // pass saw is taken on trust: it is the alignment of HIP's bundles, or too small to hold a fatbin.
  uint64_t next_start(uint64_t at, uint64_t end) const {
    if (const auto next = passed_.lower_bound(at); next != passed_.end() && next->first < end) {
      if (next->first - at < 16 || (next->second.vendor == Vendor::amd && next->first == align_up(at, 4096))) {
        return next->first;
      }
    }
    while (at < end) {
      const std::string bytes = source_.read(at, std::min<uint64_t>(end - at, 16 << 10), "a section");
      const size_t used = bytes.find_first_not_of('\0');
      if (used != std::string::npos) return at + used;
      at += bytes.size();
    }
    return end;
  }

  Container container_at(uint64_t at, uint64_t end) {
    const auto read = [&](uint64_t offset, uint64_t size) {
      check_range(offset, size, end, "its content");
      return source_.read(offset, size, "its content");
    };
    Container container;
    if (auto seen = passed_.extract(at)) {
      container = std::move(seen.mapped());
    } else {
      const std::string magic = read(at, container_magic_size);
      const auto reader = reader_for(at, magic, budget_);
      if (!reader) throw Error(fmt::format("its kind or version is unknown: it starts with {}", to_hex(magic)));
      budget_.count_entry();
      while (!reader->is_done()) {
        budget_.count_expanded(reader->wanted().size);
        reader->take(read(reader->wanted().offset, reader->wanted().size));
      }
      container = std::move(reader->container);
    }
    check_range(at, container.size, end, "its content");
    return container;
  }

  // The wrapper of a fatbin that a device link made has version 2. Only with the link's inputs does that matter.
  void mark_linked(const NamedSection& wrappers) {
    if (find_by(code_.containers, &Container::role, Role::relocatable) == nullptr) return;
    const std::string bytes = source_.read(wrappers.offset, std::min(wrappers.size, max_stored_prefix), "it");
    std::vector<uint64_t> fields;
    for (uint64_t at = 0; at + wrapper_size <= bytes.size(); at += 8) {
      if (decode_uint(std::string_view(bytes).substr(at, 8)) == 0x2'466243b1) fields.push_back(at + 8);
    }
    const NamedSection* fatbins = find_first(sections_, [](const auto& of) { return of.name.starts_with(".nv_fatb"); });
    if (fatbins == nullptr) return;
    for (const uint64_t pointer : read_pointers(source_, sections_, wrappers, fields)) {
      const uint64_t offset = fatbins->offset + (pointer - fatbins->address);
      const auto found = std::ranges::lower_bound(code_.containers, offset, {}, &Container::offset);
      if (found != code_.containers.end() && found->offset == offset && found->role == Role::registered) {
        found->role = Role::linked;
      }
    }
  }

  const ByteSource& source_;
  std::map<uint64_t, Container> passed_;
  Budget budget_;
  uint64_t bytes_walked_ = 0;
  size_t sections_walked_ = 0;
  std::vector<NamedSection> sections_;
  Container sycl_{.form = Form::sycl_images, .vendor = Vendor::intel, .has_kernels = true};
  DeviceCode code_;
};

}  // namespace

void Scanner::feed(std::string_view piece) {
  head_ += piece.substr(0, scanner_head_size - head_.size());
  const uint64_t end = position_ + piece.size();
  const bool is_searched = head_.size() < scanner_head_size || is_host_binary(head_) || vendor_of_container(head_);
  while (is_searched && wanted_.offset + held_.size() <= end) {
    if (!reader_ && held_.empty()) search(piece);
    const std::string_view part = piece.substr(wanted_.offset + held_.size() - position_, wanted_.size - held_.size());
    if (part.size() == wanted_.size) {
      step(part);
      continue;
    }
    held_ += part;
    if (held_.size() < wanted_.size) break;
    step(held_);
    held_.clear();
  }
  position_ = end;
}

// Moves on to the next place where a container may start, or to the last one of the piece.
void Scanner::search(std::string_view piece) {
  const uint32_t fatbin = native_word(&fatbin_magic.front());
  const uint32_t bundle = native_word(&bundle_magic.front());
  const uint32_t compressed = native_word(&compressed_bundle_magic.front());
  const char* const bytes = piece.data();
  const size_t size = piece.size();
  size_t at = wanted_.offset - position_;
  for (; at + container_magic_size <= size; at += container_magic_size) {
    const uint32_t word = native_word(bytes + at);
    if (word == fatbin || word == bundle || word == compressed) break;
  }
  wanted_.offset = position_ + at;
}

void Scanner::step(std::string_view bytes) {
  uint64_t next = wanted_.offset + wanted_.size;
  try {
    if (reader_) {
      reader_->take(bytes);
    } else {
      reader_ = reader_for(wanted_.offset, bytes, budget_);
    }
    if (reader_ && !reader_->is_done()) {
      const auto [offset, size] = reader_->wanted();
      if (offset >= next && offset <= file_size_ && size <= file_size_ - offset) {
        wanted_ = {offset, size};
        return;
      }
    } else if (reader_ && reader_->container.size <= file_size_ - reader_->container.offset) {
      budget_.count_entry();
      next = std::max(next, reader_->container.offset + reader_->container.size);
      passed_[reader_->container.offset] = std::move(reader_->container);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if it is in a section of device code, `finish` says why
  }
  reader_.reset();
  wanted_ = {align_up(next, container_magic_size), container_magic_size};
}

DeviceCode Scanner::finish(const ByteSource& source, std::string_view path) {
  if (is_host_binary(head_)) return SectionWalk(source, std::move(passed_)).walk();
  DeviceCode code;
  if (const auto vendor = vendor_of_container(head_); vendor && !passed_.contains(0)) {
    code.unread.push_back({vendor, "it is damaged, or of an unknown version"});
  }
  if (head_.starts_with("KPAK") && path.ends_with(".kpack")) {
    code.unread.push_back({Vendor::amd, "the code in a .kpack file is not read"});
  }
  for (auto& [offset, container] : passed_) {
    container.role = Role::loose;
    code.containers.push_back(std::move(container));
  }
  if (const auto vendor = vendor_of_object(head_)) {
    try {
      code.containers = {read_device_object(source, path, *vendor)};
    } catch (const Error& error) {
      code.unread.push_back({vendor, error.what()});
    }
  }
  return code;
}

DeviceCode read_device_code(const ByteSource& source, std::string_view path) {
  constexpr uint64_t piece_size = 256 << 10;
  Scanner scanner(source.size());
  for (uint64_t at = 0; at < source.size(); at += piece_size) {
    scanner.feed(source.read(at, std::min(piece_size, source.size() - at), "its content"));
  }
  return scanner.finish(source, path);
}

}  // namespace wheelyard::binary::device
