#include "check/layout/type_table.hpp"

#include <type_traits>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/io/hash.hpp"

namespace wheelyard::check {
namespace {

// Calls `visit` with the members of a structure, for both writing and reading.
template <class Value>
void visit_table_part(Value& value, auto& visit) {
  using Type = std::remove_const_t<Value>;
  if constexpr (std::is_same_v<Type, TypeLayout::Member>) {
    visit(value.name, value.place, value.type, value.bits, value.is_bit_field);
  } else if constexpr (std::is_same_v<Type, TypeLayout::Link>) {
    visit(value.field, value.type, value.is_pointer);
  } else if constexpr (std::is_same_v<Type, TypeLayout>) {
    visit(value.header, value.size, value.bases, value.fields, value.slots, value.values, value.links);
  } else if constexpr (std::is_same_v<Type, Declaration>) {
    visit(value.header, value.types);
  } else if constexpr (std::is_same_v<Type, TypeTable>) {
    visit(value.types, value.declarations);
  } else {
    visit(value.first, value.second);
  }
}

struct TypeTableWriter {
  std::string bytes;

  void operator()(const auto&... values) { (write(values), ...); }

  template <class Value>
  void write(const Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      bytes += encode_uint(static_cast<uint64_t>(value), sizeof(Value));
    } else if constexpr (std::is_same_v<Value, std::string>) {
      bytes += encode_uint(value.size(), 4);
      bytes += value;
    } else if constexpr (requires { value.begin(); }) {
      bytes += encode_uint(value.size(), 4);
      for (const auto& element : value) write(element);
    } else {
      visit_table_part(value, *this);
    }
  }
};

struct TypeTableReader {
  ByteCursor cursor;

  void operator()(auto&... values) { (read(values), ...); }

  template <class Value>
  void read(Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      value = static_cast<Value>(cursor.uint(sizeof(Value)));
    } else if constexpr (std::is_same_v<Value, std::string>) {
      value = cursor.take(cursor.u32());
    } else if constexpr (requires { value.emplace_back(); }) {
      for (uint32_t left = cursor.u32(); left > 0; --left) read(value.emplace_back());
    } else if constexpr (requires { value.begin(); }) {
      for (uint32_t left = cursor.u32(); left > 0; --left) {
        std::string key;
        read(key);
        read(value.try_emplace(value.end(), std::move(key))->second);
      }
    } else {
      visit_table_part(value, *this);
    }
  }
};

}  // namespace

const TypeLayout* TypeTable::find(const std::string& name) const {
  const auto found = types.find(name);
  return found == types.end() ? nullptr : &found->second;
}

std::string format_type_table(const TypeTable& table) {
  TypeTableWriter writer;
  writer.write(table);
  return with_checksum(writer.bytes);
}

std::optional<TypeTable> parse_type_table(std::string_view stored) {
  const auto bytes = without_checksum(stored);
  if (!bytes) return std::nullopt;
  try {
    TypeTable table;
    TypeTableReader{ByteCursor(*bytes, "a table of types")}.read(table);
    return table;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace wheelyard::check
