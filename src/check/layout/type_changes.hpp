#pragma once

// How the layout of one type differs between two versions of its provider.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "check/layout/type_table.hpp"

namespace wheelyard::check {

struct MemberChange {
  enum class Kind { base, field, bit_field, slot, value };

  Kind kind = Kind::field;
  std::string name;
  // The offset in bytes, or in bits for a bit-field; the slot; or the value. Nothing on the side that lacks it.
  std::optional<int64_t> before;
  std::optional<int64_t> after;
  // These are set only if the member's type or size differs. A size is in the unit of the offset.
  std::string old_type;
  std::string new_type;
  uint64_t old_size = 0;
  uint64_t new_size = 0;
};

struct TypeChange {
  std::string name;
  std::string header;
  uint64_t old_size = 0;
  uint64_t new_size = 0;
  std::vector<MemberChange> members;
};

// Nothing if a side lacks the type, or if code that was compiled for one layout fits the other. So these do not count:
// a renamed field, a field that moved into a base at the same offset, a new override, and a new enumerator alone. What
// changed inside a base is listed only for that base.
std::optional<TypeChange> change_of_type(const std::string& name, const TypeTable& before, const TypeTable& after);

}  // namespace wheelyard::check
