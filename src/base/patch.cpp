#include "base/patch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/zero_edit.hpp"

namespace wheelyard {

PatchedSource::PatchedSource(std::shared_ptr<const ByteSource> original, Patch patch)
    : original_(std::move(original)), patch_(std::move(patch)) {
  const auto add_run = [&](uint64_t length, const char* literal, uint64_t from) {
    if (length > 0) runs_.push_back({size_, length, literal, from});
    size_ += length;
  };
  uint64_t kept_from = 0;
  for (const Edit& edit : patch_) {
    if (edit.offset < kept_from) throw Error(fmt::format("two edits overlap at offset {:#x}", edit.offset));
    check_range(edit.offset, edit.length, original_->size(), "an edit");
    if (edit.copy_offset != offset_of_zeros)
      check_range(edit.copy_offset, edit.copy_length, original_->size(), "a moved range");
    add_run(edit.offset - kept_from, nullptr, kept_from);
    add_run(edit.bytes.size(), edit.bytes.data(), 0);
    add_run(edit.copy_length, nullptr, edit.copy_offset);
    kept_from = edit.offset + edit.length;
  }
  add_run(original_->size() - kept_from, nullptr, kept_from);
}

void PatchedSource::read_into(uint64_t offset, std::span<char> out) const {
  check_range(offset, out.size(), size_, "read");
  if (out.empty()) return;
  for (auto run = std::ranges::upper_bound(runs_, offset, {}, &Run::start) - 1; !out.empty(); ++run) {
    const uint64_t skipped = offset - run->start;
    const size_t count = std::min<uint64_t>(out.size(), run->length - skipped);
    if (run->literal != nullptr) {
      std::copy_n(run->literal + skipped, count, out.begin());
    } else if (run->from == offset_of_zeros) {
      std::memset(out.data(), 0, count);
    } else {
      original_->read_into(run->from + skipped, out.first(count));
    }
    out = out.subspan(count);
    offset += count;
  }
}

SliceSource::SliceSource(std::shared_ptr<const ByteSource> whole, uint64_t offset, uint64_t length,
                         std::string_view field)
    : whole_(std::move(whole)), offset_(offset), length_(length) {
  check_range(offset, length, whole_->size(), field);
}

void SliceSource::read_into(uint64_t offset, std::span<char> out) const {
  check_range(offset, out.size(), length_, "read");
  whole_->read_into(offset_ + offset, out);
}

}  // namespace wheelyard
