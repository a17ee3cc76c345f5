#pragma once

// Edited and partial views of a ByteSource, which do not copy it.

#include <memory>
#include <vector>

#include "base/bytes.hpp"

namespace wheelyard {

// Replaces `length` bytes at `offset` of the original with `bytes`, followed by a copy of another range of the
// original. The copy lets a large table move without being held in memory.
struct Edit {
  uint64_t offset = 0;
  uint64_t length = 0;
  std::string bytes;
  uint64_t copy_offset = 0;
  uint64_t copy_length = 0;

  uint64_t new_length() const { return bytes.size() + copy_length; }
};

// Edits in ascending order, none overlapping another. Insertions at one offset apply in the order given.
using Patch = std::vector<Edit>;

// The original as it reads after a patch.
class PatchedSource final : public ByteSource {
 public:
  // Throws if the edits overlap, are out of order or reach past the end of the original.
  PatchedSource(std::shared_ptr<const ByteSource> original, Patch patch);

  uint64_t size() const override { return size_; }
  void read_into(uint64_t offset, std::span<char> out) const override;
  const Patch& patch() const { return patch_; }

 private:
  struct Run {
    uint64_t start;
    uint64_t length;
    const char* literal;  // if null, the bytes come from `from` in the original
    uint64_t from;
  };

  std::shared_ptr<const ByteSource> original_;
  Patch patch_;
  std::vector<Run> runs_;
  uint64_t size_ = 0;
};

// A range of another source.
class SliceSource final : public ByteSource {
 public:
  SliceSource(std::shared_ptr<const ByteSource> whole, uint64_t offset, uint64_t length, std::string_view field);
  // The caller must keep `whole` alive.
  SliceSource(const ByteSource& whole, uint64_t offset, uint64_t length)
      : SliceSource({std::shared_ptr<void>(), &whole}, offset, length, "a slice") {}

  uint64_t size() const override { return length_; }
  void read_into(uint64_t offset, std::span<char> out) const override;

 private:
  std::shared_ptr<const ByteSource> whole_;
  uint64_t offset_;
  uint64_t length_;
};

}  // namespace wheelyard
