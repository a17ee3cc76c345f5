#pragma once

// A compact form of plain data, for caches that only the program which wrote them reads. It is no stored format: it
// changes with the structures.
//
// A structure takes part through a specialisation of `Fields`, whose `of` ties its members with a structured binding.
// A new member then stops the build until it is listed, so no cache can lose it.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace wheelyard {

template <class Structure>
struct Fields;

#define WHEELYARD_FIELDS(Structure, ...) \
  template <>                            \
  struct Fields<Structure> {             \
    static auto of(auto& whole) {        \
      auto& [__VA_ARGS__] = whole;       \
      return std::tie(__VA_ARGS__);      \
    }                                    \
  }

template <class Value>
concept PackedAsNumber = std::is_integral_v<Value> || std::is_enum_v<Value>;

class Packer {
 public:
  std::string bytes;

  template <class Value>
  void put(const Value& value) {
    if constexpr (PackedAsNumber<Value>) {
      // Seven bits at a time. Adding one makes -1, the only common negative number, short.
      uint64_t rest = static_cast<uint64_t>(value) + 1;
      for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
      bytes += static_cast<char>(rest);
    } else {
      std::apply([this](const auto&... field) { (this->put(field), ...); }, Fields<Value>::of(value));
    }
  }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
  template <class First, class Second>
  void put(const std::pair<First, Second>& pair) {
    put(pair.first);
    put(pair.second);
  }
  template <class Item>
  void put(const std::optional<Item>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <class Item>
  void put(const std::shared_ptr<const Item>& item) {
    put(item != nullptr);
    if (item) put(*item);
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    put_all(items);
  }
  template <class Item>
  void put(const std::set<Item>& items) {
    put_all(items);
  }
  template <class Key, class Item>
  void put(const std::map<Key, Item>& items) {
    put_all(items);
  }

 private:
  void put_all(const auto& items) {
    put(items.size());
    for (const auto& item : items) put(item);
  }
};

// Throws if the bytes end early.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <class Value>
  void take(Value& value) {
    if constexpr (PackedAsNumber<Value>) {
      value = static_cast<Value>(number());
    } else {
      std::apply([this](auto&... field) { (this->take(field), ...); }, Fields<Value>::of(value));
    }
  }
  void take(std::string& text) {
    const uint64_t size = count();
    text = rest_.substr(0, size);
    rest_.remove_prefix(size);
  }
  template <class Item>
  void take(std::optional<Item>& item) {
    if (number() != 0) take(item.emplace());
  }
  template <class Item>
  void take(std::shared_ptr<const Item>& item) {
    if (number() != 0) item = std::make_shared<Item>(next<Item>());
  }
  template <class Item>
  void take(std::vector<Item>& items) {
    items.resize(count());
    for (Item& item : items) take(item);
  }
  template <class Item>
  void take(std::set<Item>& items) {
    for (uint64_t left = count(); left > 0; --left) items.insert(next<Item>());
  }
  template <class Key, class Item>
  void take(std::map<Key, Item>& items) {
    for (uint64_t left = count(); left > 0; --left) take(items[next<Key>()]);
  }

  template <class Value>
  Value next() {
    Value value{};
    take(value);
    return value;
  }

 private:
  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value - 1;
    }
    throw Error("packed data ends early");
  }
  // Of items, each of which takes a byte at least.
  uint64_t count() {
    const uint64_t value = number();
    if (value > rest_.size()) throw Error("packed data ends early");
    return value;
  }

  std::string_view rest_;
};

template <class Value>
std::string packed(const Value& value) {
  Packer packer;
  packer.put(value);
  return std::move(packer.bytes);
}

// Nothing if there are no bytes, or too few.
template <class Value>
std::optional<Value> unpacked(const std::optional<std::string>& bytes) {
  try {
    return bytes ? std::optional(Unpacker(*bytes).next<Value>()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace wheelyard
