#pragma once

// Keeps what is worked out from a wheel's member in the wheel's cache, by the member's content.

#include <string>
#include <string_view>
#include <type_traits>

#include "base/packed.hpp"
#include "wheel/wheel.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::wheel {

// The result of `compute`, which must depend on nothing but `key`. Without a key it is not kept.
template <class Compute>
std::invoke_result_t<Compute> remembered(const zip::ContentCache* cache, const std::string& key, std::string_view what,
                                         Compute&& compute) {
  using Value = std::invoke_result_t<Compute>;
  if (cache == nullptr || key.empty()) return compute();
  const std::string whole_key = std::string(what) + " of " + key;
  if (auto known = unpacked<Value>(cache->get(zip::ContentCache::Part::binaries, whole_key))) return std::move(*known);
  Value value = compute();
  cache->put(zip::ContentCache::Part::binaries, whole_key, packed(value));
  return value;
}

// The same for a result that depends on nothing but the member's name and content.
template <class Compute>
std::invoke_result_t<Compute> remembered(const Wheel& wheel, const zip::Entry& entry, std::string_view what,
                                         Compute&& compute) {
  return remembered(wheel.cache(), wheel.content_key(entry), what, std::forward<Compute>(compute));
}

}  // namespace wheelyard::wheel
