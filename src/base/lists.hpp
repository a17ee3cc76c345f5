#pragma once

// Searching and converting lists and maps, where C++20's own way takes several statements.

#include <algorithm>
#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace wheelyard {

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  for (const auto& element : range) {
    if (element == value) return true;
  }
  return false;
}

template <class Value, class Range = std::vector<Value>>
void append(std::vector<Value>& list, const Range& more) {
  list.insert(list.end(), more.begin(), more.end());
}

// The result of `convert` for each element, in order. `convert` may also be a member, as in mapped(cells, &Cell::id).
template <class Range, class Convert>
auto mapped(Range&& range, const Convert& convert) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<const Convert&, decltype(*std::begin(range))>>> results;
  if constexpr (std::ranges::sized_range<Range>) results.reserve(std::ranges::size(range));
  for (auto&& element : range) results.push_back(std::invoke(convert, element));
  return results;
}

// Like `mapped`, for just the elements that `keep` accepts.
template <class Range, class Keep, class Convert = std::identity>
auto filtered(Range&& range, const Keep& keep, const Convert& convert = {}) {
  decltype(mapped(range, convert)) results;
  for (auto&& element : range) {
    if (std::invoke(keep, element)) results.push_back(std::invoke(convert, element));
  }
  return results;
}

// The first element that `matches` accepts, or null.
template <class Range, class Matches>
auto* find_first(Range& range, const Matches& matches) {
  const auto found = std::ranges::find_if(range, matches);
  return found == std::end(range) ? nullptr : &*found;
}

// The first element whose `member` is `value`, or null.
template <class Range, class Member, class Value>
auto* find_by(Range& range, const Member& member, const Value& value) {
  return find_first(range, [&](const auto& element) { return std::invoke(member, element) == value; });
}

// The map's value for the key, or `fallback`.
template <class Map, class Key>
typename Map::mapped_type value_or(const Map& map, const Key& key, const typename Map::mapped_type& fallback = {}) {
  const auto found = map.find(key);
  return found == map.end() ? fallback : found->second;
}

}  // namespace wheelyard
