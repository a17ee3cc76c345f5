#include "check/export_table.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

namespace wheelyard::check {

ExportTable::ExportTable(const std::vector<binary::Symbol>& symbols)
    : entries_(symbols.size()), starts_(std::bit_ceil(2 * symbols.size()) + 1) {
  std::vector<uint32_t> buckets(symbols.size());
  for (size_t i = 0; i < symbols.size(); ++i) {
    buckets[i] = static_cast<uint32_t>(bucket_of(symbols[i].name));
    ++starts_[buckets[i]];
  }
  // Each bucket fills from its end, which leaves its start.
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (size_t i = 0; i < symbols.size(); ++i) entries_[--starts_[buckets[i]]] = {symbols[i].name, &symbols[i]};
  for (size_t i = 0; i + 1 < starts_.size(); ++i) {
    // Equal names must be neighbours, and two entries are anyway.
    if (starts_[i + 1] - starts_[i] > 2) std::sort(entries_.begin() + starts_[i], entries_.begin() + starts_[i + 1]);
  }
}

size_t ExportTable::bucket_of(std::string_view name) const {
  return std::hash<std::string_view>()(name) & (starts_.size() - 2);
}

std::pair<ExportTable::Iterator, ExportTable::Iterator> ExportTable::equal_range(std::string_view name) const {
  const size_t bucket = bucket_of(name);
  const auto last = entries_.begin() + starts_[bucket + 1];
  const auto has_name = [&](const Entry& entry) { return entry.first == name; };
  const auto first = std::find_if(entries_.begin() + starts_[bucket], last, has_name);
  return {first, std::find_if_not(first, last, has_name)};
}

ExportTable::Iterator ExportTable::find(std::string_view name) const {
  const auto [first, last] = equal_range(name);
  return first == last ? end() : first;
}

}  // namespace wheelyard::check
