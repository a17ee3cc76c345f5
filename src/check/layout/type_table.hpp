#pragma once

// The layouts of one provider's own types, as a compiler's debug data describes them, and the stored form of that.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::check {

// All names of types are in the spelling of `canonical_type_name`.
struct TypeLayout {
  struct Member {
    std::string name;
    int64_t place = 0;  // a base's or a field's offset in bits, a virtual function's slot, or an enumerator's value
    std::string type;   // of a field, or what a virtual function returns
    uint64_t bits = 0;  // of a field; 0 if that is not known
    bool is_bit_field = false;
  };
  // Another of the provider's types that this one leads to, perhaps through types of the standard library.
  struct Link {
    std::string field;  // empty for a base or a template argument
    std::string type;
    bool is_pointer = false;
  };

  // The place of a virtual base or destructor, which debug data does not give as a number.
  static constexpr int64_t no_place = -1;

  std::string header;  // its file name
  uint64_t size = 0;
  std::vector<Member> bases;
  std::vector<Member> fields;
  std::vector<Member> slots;
  std::vector<Member> values;
  std::vector<Link> links;
};

// A function, a variable or an alias, with the types that its symbol does not name: what it returns or is, and the
// parameters of a C function. Overloads are merged.
struct Declaration {
  std::string header;
  Strings types;
};

struct TypeTable {
  std::map<std::string, TypeLayout> types;
  std::map<std::string, Declaration> declarations;  // by qualified name

  const TypeLayout* find(const std::string& name) const;
};

std::string format_type_table(const TypeTable& table);
// Nothing if the text is damaged.
std::optional<TypeTable> parse_type_table(std::string_view stored);

}  // namespace wheelyard::check
