#pragma once

// Finds a binary's exports by name. PyTorch has so many that a node for each would take most of a cached check's time.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "binary/binary.hpp"

namespace wheelyard::check {

// It reads like a std::unordered_multimap. A name has several entries if it has several versions.
class ExportTable {
 public:
  using Entry = std::pair<std::string_view, const binary::Symbol*>;
  using Iterator = std::vector<Entry>::const_iterator;

  // The symbols must outlive it.
  explicit ExportTable(const std::vector<binary::Symbol>& symbols);

  std::pair<Iterator, Iterator> equal_range(std::string_view name) const;
  Iterator find(std::string_view name) const;
  Iterator end() const { return entries_.end(); }
  bool contains(std::string_view name) const { return find(name) != end(); }

 private:
  size_t bucket_of(std::string_view name) const;

  std::vector<Entry> entries_;    // by bucket
  std::vector<uint32_t> starts_;  // of each bucket, and then the end
};

}  // namespace wheelyard::check
