#include "binary/device/prune.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "base/zero_edit.hpp"
#include "binary/device/container_reader.hpp"
#include "binary/device/coverage.hpp"
#include "binary/device/drop_entries.hpp"
#include "binary/device/gpu_list.hpp"
#include "binary/device/sections.hpp"
#include "binary/pe/image.hpp"
#include "binary/pe/pe.hpp"

namespace wheelyard::binary::device {
namespace {

bool is_compiled_by_driver(const Entry& entry) {
  return entry.kind == Kind::ptx || entry.target == "amdgcnspirv";
}

// All machine code that may fit stays, because it is for the driver to choose: sm_90a goes with sm_90. What the driver
// would compile stays unless machine code is sure to fit. No driver loads LTO IR, but a linker may be given it.
std::vector<bool> entries_used_by(const Container& container, std::span<const Gpu> gpus) {
  std::vector<bool> used(container.entries.size());
  for (const Gpu& gpu : gpus) {
    if (gpu.vendor != container.vendor) continue;
    const bool has_machine_code = std::ranges::any_of(container.entries, [&](const Entry& entry) {
      return !is_compiled_by_driver(entry) && fit(entry, gpu) == Fit::yes;
    });
    for (size_t i = 0; i < used.size(); ++i) {
      const Entry& entry = container.entries[i];
      const bool may_fit = entry.kind == Kind::lto ? entry.arch <= gpu.arch : fit(entry, gpu) != Fit::no;
      if (may_fit && !(has_machine_code && is_compiled_by_driver(entry))) used[i] = true;
    }
  }
  return used;
}

bool is_pe_file(const ByteSource& file) {
  return file.read(0, 2, "its start") == "MZ";
}

// Empty unless something speaks against any change to the file.
std::string reason_to_leave_file(const ByteSource& file, const DeviceCode& code) {
  if (!code.unread.empty()) return "not all of its device code could be read: " + code.unread.front().why;
  if (picks_at_run_time(code)) return "it chooses and loads device code by itself, so what it needs is not known";
  if (!is_pe_file(file)) return "";
  const pe::Image image(file);
  const bool is_signed = image.directory(pe::Table::certificates).size != 0 ||
                         (image.dll_flags & pe::dll_force_integrity) != 0 ||
                         image.directory(pe::Table::clr).address != 0;
  return is_signed ? "it is signed or is a .NET assembly, and a change may void that; prune before signing" : "";
}

std::shared_ptr<const ByteSource> with_patch(const std::shared_ptr<const ByteSource>& file, const Patch& patch) {
  return std::make_shared<PatchedSource>(file, patch);
}

// Reads the patched container as a driver would, so that a fault in the patch cannot reach a user's wheel.
Container read_back_container(const std::shared_ptr<const ByteSource>& file, const Patch& patch,
                              const Container& before, const std::vector<bool>& kept) {
  const auto patched = with_patch(file, patch);
  Budget budget(file->size());
  const std::string magic = patched->read(before.offset, container_magic_size, "its start");
  const auto reader = before.form == Form::fatbin ? fatbin_reader(before.offset, magic, budget)
                                                  : bundle_reader(before.offset, magic, budget);
  while (reader && !reader->is_done()) {
    reader->take(patched->read(reader->wanted().offset, reader->wanted().size, "its content"));
  }
  std::vector<Entry> intended;
  for (size_t i = 0; i < kept.size(); ++i) {
    if (kept[i]) intended.push_back(before.entries[i]);
  }
  const auto is_same = [&](const Entry& a, const Entry& b) {
    return a.kind == b.kind && a.target == b.target && (a.size == b.size || before.form == Form::compressed_bundle);
  };
  const auto stays_inside = [&](const Edit& edit) {
    return edit.new_length() == edit.length && edit.offset >= before.offset &&
           edit.offset + edit.length <= before.offset + before.size;
  };
  if (!reader || !std::ranges::equal(reader->container.entries, intended, is_same) ||
      !std::ranges::all_of(patch, stays_inside)) {
    throw Error("it has other entries than were meant to stay");
  }
  Container after = std::move(reader->container);
  after.role = before.role;
  return after;
}

// In a malformed file, the device code may lie on top of the headers.
void require_same_sections(const ByteSource& before, const ByteSource& after) {
  const auto fields = [](const NamedSection& of) { return std::tie(of.name, of.offset, of.size, of.address); };
  if (std::ranges::equal(read_named_sections(before), read_named_sections(after), {}, fields, fields)) return;
  throw Error("its device code overlaps its headers", "build it again");
}

void update_pe_checksum(const std::shared_ptr<const ByteSource>& file, Patch& patch) {
  const pe::Image image(*file);
  if (image.checksum == 0) return;
  patch.insert(patch.begin(), {image.optional_header + 64, 4, encode_uint(0, 4)});
  patch.front().bytes = encode_uint(pe::checksum_of(*with_patch(file, patch)), 4);
}

}  // namespace

Pruned prune(const std::shared_ptr<const ByteSource>& file, const DeviceCode& code, std::span<const Gpu> gpus) {
  Pruned result{.code = code};
  const auto is_named = [&](Vendor vendor) { return find_by(gpus, &Gpu::vendor, vendor) != nullptr; };
  if (std::ranges::none_of(code.containers, is_named, &Container::vendor) &&
      std::ranges::none_of(code.unread, [&](const Unread& part) { return !part.vendor || is_named(*part.vendor); })) {
    return result;
  }
  result.refusal = reason_to_leave_file(*file, code);
  if (!result.refusal.empty()) return result;

  Budget budget(file->size());
  Strings reasons;
  size_t unfitting = 0;
  // Pruned to entries that have no kernels, a file that runs on none of the GPUs would pass for one that needs no GPU.
  const bool has_no_kernels_for_them = std::ranges::all_of(gpus, [&](const Gpu& gpu) {
    const Status status = coverage(code, gpu).status;
    return status == Status::none || status == Status::not_needed;
  });
  for (Container& container : result.code.containers) {
    if (!is_named(container.vendor)) continue;
    if (find_by(container.entries, &Entry::kind, Kind::unknown) != nullptr) {
      add_unique(reasons, "an entry of an unknown kind may refer to those beside it");
      continue;
    }
    const auto has_nothing_for = [&](const Gpu& gpu) {
      return fit(container, gpu) == Fit::no || (has_no_kernels_for_them && leaves_kernels_out(container, gpu));
    };
    if (std::ranges::all_of(gpus, has_nothing_for)) {
      unfitting += container.has_kernels && container.role == Role::registered ? 1 : 0;
      continue;
    }
    const std::vector<bool> kept = entries_used_by(container, gpus);
    if (std::ranges::count(kept, false) == 0) continue;
    Patch patch;
    try {
      patch = drop_entries(*file, container, kept, budget);
    } catch (const Error& error) {
      add_unique(reasons, error.what());
      continue;
    }
    container = with_context(
        fmt::format("the pruned code at offset {:#x} does not read back as intended", container.offset),
        [&] { return read_back_container(file, patch, container, kept); },
        "nothing was written; please report this with the file");
    for (const Edit& edit : patch) result.dropped_bytes += edit.copy_offset == offset_of_zeros ? edit.length : 0;
    append(result.patch, patch);
  }
  if (unfitting > 0) {
    reasons.push_back(fmt::format("nothing fits {} in {}", names_of(gpus),
                                  count_of(unfitting, "fatbin or bundle", "fatbins or bundles")));
  }
  result.refusal = join(reasons, "; ");
  if (result.patch.empty()) return result;
  require_same_sections(*file, *with_patch(file, result.patch));
  if (is_pe_file(*file)) update_pe_checksum(file, result.patch);
  return result;
}

}  // namespace wheelyard::binary::device
