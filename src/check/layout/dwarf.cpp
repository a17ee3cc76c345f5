#include "check/layout/dwarf.hpp"

#include "base/error.hpp"

#if defined(__linux__) && !defined(__ANDROID__)

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/os/interrupt.hpp"
#include "base/text/posix_path.hpp"
#include "check/cxx_names.hpp"
#include "check/layout/type_names.hpp"

namespace wheelyard::check {
namespace {

// Damaged DWARF can make a type contain itself.
constexpr int max_die_depth = 48;
constexpr size_t max_members_of_type = 100'000;

// One entry of the debug data.
class Die {
 public:
  explicit Die(const Dwarf_Die& die) : die_(die) {}

  const void* id() const { return die_.addr; }
  int tag() const { return dwarf_tag(&die_); }
  bool has(unsigned attribute) const { return dwarf_hasattr(&die_, attribute) != 0; }
  bool is_record() const {
    return tag() == DW_TAG_structure_type || tag() == DW_TAG_class_type || tag() == DW_TAG_union_type;
  }
  bool is_record_or_enum() const { return is_record() || tag() == DW_TAG_enumeration_type; }
  bool is_pointer() const {
    return tag() == DW_TAG_pointer_type || tag() == DW_TAG_reference_type || tag() == DW_TAG_rvalue_reference_type;
  }

  std::string text(unsigned attribute) const {
    Dwarf_Attribute found;
    const char* value = dwarf_formstring(dwarf_attr(&die_, attribute, &found));
    return value != nullptr ? value : "";
  }
  std::string name() const { return text(DW_AT_name); }
  std::string file() const {
    const char* path = dwarf_decl_file(&die_);
    return path != nullptr ? path : "";
  }

  // A constant, or an expression that is one, as the slot of a virtual function is.
  std::optional<int64_t> number(unsigned attribute) const {
    Dwarf_Attribute found;
    if (dwarf_attr(&die_, attribute, &found) == nullptr) return std::nullopt;
    Dwarf_Block block;
    if (dwarf_formblock(&found, &block) == 0) {
      Dwarf_Op* operations = nullptr;
      size_t count = 0;
      const bool is_constant = attribute != DW_AT_const_value && dwarf_getlocation(&found, &operations, &count) == 0 &&
                               count == 1 &&
                               (operations->atom == DW_OP_constu || operations->atom == DW_OP_plus_uconst);
      return is_constant ? std::optional(static_cast<int64_t>(operations->number)) : std::nullopt;
    }
    Dwarf_Word value = 0;
    return dwarf_formudata(&found, &value) == 0 ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
  }

  std::optional<Die> target(unsigned attribute) const {
    Dwarf_Attribute found;
    Dwarf_Die other;
    if (dwarf_formref_die(dwarf_attr(&die_, attribute, &found), &other) == nullptr) return std::nullopt;
    return Die(other);
  }

  // Its type, without aliases and qualifiers. Nothing for void.
  std::optional<Die> type() const {
    std::optional<Die> type = target(DW_AT_type);
    if (!type || dwarf_peel_type(&type->die_, &type->die_) != 0) return std::nullopt;
    return type->has(DW_AT_signature) ? type->target(DW_AT_signature) : type;
  }

  uint64_t size() const {
    Dwarf_Word bytes = 0;
    return dwarf_aggregate_size(&die_, &bytes) == 0 ? bytes : 0;
  }

  std::vector<Die> children() const {
    std::vector<Die> all;
    Dwarf_Die child;
    int status = dwarf_child(&die_, &child);
    for (; status == 0; status = dwarf_siblingof(&child, &child)) all.emplace_back(child);
    if (status < 0) throw Error(std::string("the debug data is damaged: ") + dwarf_errmsg(-1));
    return all;
  }

 private:
  mutable Dwarf_Die die_;  // libdw keeps what it has looked up in it
};

class DwarfTypes {
 public:
  explicit DwarfTypes(DwarfOrigin origin) : origin_(origin) {}

  // A type may refer to one in another unit, so all units are named before any type is read.
  void name_types_in(const Die& scope, const std::string& prefix, int depth) {
    if (depth > max_die_depth) return;
    for (const Die& die : scope.children()) {
      if (die.tag() == DW_TAG_namespace) {
        if (die.has(DW_AT_name)) name_types_in(die, prefix + die.name() + "::", depth + 1);
      } else if (die.is_record_or_enum()) {
        const auto declared = die.target(DW_AT_specification);
        const auto stub_of = die.target(DW_AT_signature);
        if (declared && names_.contains(declared->id())) {
          add_type(die, *names_.at(declared->id()), depth);
        } else if (die.has(DW_AT_name) || (stub_of && stub_of->has(DW_AT_name))) {
          add_type(die, prefix + (die.has(DW_AT_name) ? die : *stub_of).name(), depth);
        }
      } else if (die.tag() == DW_TAG_typedef || die.tag() == DW_TAG_subprogram || die.tag() == DW_TAG_variable) {
        add_declaration(die, prefix, depth);
      }
    }
  }

  TypeTable table() && {
    TypeTable table;
    for (const Die& die : definitions_) {
      const std::string& name = name_of(die);
      if (!table.types.contains(name) && is_own(die)) table.types.emplace(name, layout_of(die));
    }
    for (const auto& [name, die] : declarations_) {
      if (is_own(die, name)) read_declaration(die, table.declarations[name]);
    }
    for (auto& [name, type] : table.types) {
      std::erase_if(type.links, [&](const TypeLayout::Link& link) { return !table.types.contains(link.type); });
    }
    for (auto& [name, declaration] : table.declarations) {
      std::erase_if(declaration.types, [&](const std::string& type) { return !table.types.contains(type); });
    }
    return table;
  }

 private:
  using Links = std::vector<TypeLayout::Link>;

  static bool is_of_cxx_runtime(const std::string& name) { return name.starts_with("std::") || name.starts_with("__"); }

  void add_type(const Die& die, const std::string& name, int depth) {
    names_[die.id()] = &spellings_.try_emplace(name).first->first;
    if (!die.has(DW_AT_declaration) && !is_of_cxx_runtime(name)) definitions_.push_back(die);
    if (die.is_record()) name_types_in(die, name + "::", depth + 1);
  }

  void add_declaration(const Die& die, const std::string& prefix, int depth) {
    if (is_of_cxx_runtime(prefix) || !die.has(DW_AT_name)) return;
    if (die.tag() == DW_TAG_typedef) {
      // As in `typedef struct { ... } options;`
      const auto type = die.target(DW_AT_type);
      if (type && type->is_record_or_enum() && !type->has(DW_AT_name) && !names_.contains(type->id()))
        add_type(*type, prefix + die.name(), depth);
    }
    if ((die.tag() == DW_TAG_typedef || die.has(DW_AT_external)) && !contains(prefix, '<'))
      declarations_.emplace_back(prefix + die.name(), die);
  }

  // Empty if it has none.
  const std::string& name_of(const Die& die) {
    static const std::string none;
    const auto found = names_.find(die.id());
    if (found == names_.end()) return none;
    std::string& canonical = spellings_.at(*found->second);
    if (canonical.empty()) canonical = canonical_type_name(*found->second);
    return canonical;
  }

  bool is_own(const Die& die) { return is_own(die, name_of(die)); }

  bool is_own(const Die& die, const std::string& name) const {
    static const Strings system_headers{"/usr/include/*", "/usr/lib*", "*/sysroot/usr/include/*"};
    static const Strings sources{"*.c", "*.cc", "*.cpp", "*.cxx", "*.cu", "*.C"};
    if (name.empty() || is_of_cxx_runtime(name)) return false;
    const std::string file = die.file();
    if (origin_ == DwarfOrigin::probe) return !file.empty() && !file.starts_with('/') && !file.ends_with("probe.cpp");
    // A library's functions are defined in its sources, but a type that is defined there is private.
    if (!die.is_record_or_enum()) return !matches_any(system_headers, file);
    return !file.empty() && !matches_any(system_headers, file) && !matches_any(sources, file);
  }

  std::string spelling_of(const std::optional<Die>& type, int depth = 0) {
    if (!type || depth > max_die_depth) return "void";
    if (type->is_record_or_enum()) return name_of(*type).empty() ? "an unnamed type" : name_of(*type);
    if (type->is_pointer()) return spelling_of(type->type(), depth + 1) + "*";
    if (type->tag() == DW_TAG_array_type) return spelling_of(type->type(), depth + 1) + "[]";
    if (type->tag() == DW_TAG_subroutine_type) return "function";
    if (type->tag() == DW_TAG_ptr_to_member_type) return "member*";
    const std::string name = type->name();
    return name == "_Bool" ? "bool" : canonical_type_name(name);
  }

  static void add_links(Links& links, const Links& more, const std::string& field, bool is_pointer) {
    for (const TypeLayout::Link& link : more) {
      TypeLayout::Link* known = find_by(links, &TypeLayout::Link::type, link.type);
      const bool is_indirect = is_pointer || link.is_pointer;
      if (known == nullptr) {
        links.push_back({field, link.type, is_indirect});
      } else if (known->is_pointer && !is_indirect) {
        *known = {field, link.type, false};
      }
    }
  }

  // A container keeps its elements behind pointers whose types need not show them.
  void add_argument_links(Links& links, const Die& parameter, int depth) {
    if (parameter.tag() == DW_TAG_template_type_parameter)
      add_links(links, links_to(parameter.type(), depth), "", true);
    if (parameter.tag() != DW_TAG_GNU_template_parameter_pack || depth > max_die_depth) return;
    for (const Die& argument : parameter.children()) add_argument_links(links, argument, depth + 1);
  }

  // The provider's types that a value of this type is, holds or points to. Other types are looked through.
  const Links& links_to(const std::optional<Die>& type, int depth = 0) {
    static const Links none;
    if (!type || depth > max_die_depth) return none;
    const auto [entry, is_new] = links_.try_emplace(type->id());
    Links& result = entry->second;  // empty while it is being found, which ends a cycle
    if (!is_new) return result;
    Links links;
    if (type->is_pointer() || type->tag() == DW_TAG_array_type) {
      add_links(links, links_to(type->type(), depth + 1), "", type->is_pointer());
    } else if (type->is_record_or_enum() && (type->has(DW_AT_declaration) || is_own(*type))) {
      if (!is_of_cxx_runtime(name_of(*type))) links.push_back({"", name_of(*type)});
    } else if (type->is_record()) {
      for (const Die& child : type->children()) {
        add_argument_links(links, child, depth + 1);
        if (!takes_space(child)) continue;
        Links held = links_to(child.type(), depth + 1);
        std::erase_if(held, [](const TypeLayout::Link& link) { return link.is_pointer; });
        add_links(links, held, "", false);
      }
    }
    return result = std::move(links);
  }

  static bool takes_space(const Die& child) {
    return child.tag() == DW_TAG_inheritance || (child.tag() == DW_TAG_member && !child.has(DW_AT_declaration));
  }

  static int64_t bit_offset_of(const Die& member, uint64_t start) {
    const auto number = [&](unsigned attribute) { return static_cast<uint64_t>(member.number(attribute).value_or(0)); };
    uint64_t offset = start + (8 * number(DW_AT_data_member_location)) + number(DW_AT_data_bit_offset);
    // Before DWARF 5, bits count from the most significant of the field's storage, which on little-endian is the last.
    if (member.has(DW_AT_bit_offset))
      offset += (8 * number(DW_AT_byte_size)) - number(DW_AT_bit_offset) - number(DW_AT_bit_size);
    return static_cast<int64_t>(offset);
  }

  // The members of an unnamed structure or union count as those of the type around it.
  void read_field(const Die& member, const std::string& prefix, int64_t start, TypeLayout& layout, int depth) {
    if (++members_read_ > max_members_of_type) throw Error("the debug data is damaged: a type has no end");
    const auto type = member.type();
    const int64_t offset = bit_offset_of(member, start);
    const std::string name = member.name().starts_with("_vptr") ? "(vtable pointer)" : prefix + member.name();
    if (type && type->is_record() && name_of(*type).empty() && depth < max_die_depth) {
      for (const Die& inner : type->children()) {
        if (inner.tag() != DW_TAG_member || !takes_space(inner)) continue;
        read_field(inner, member.has(DW_AT_name) ? name + "." : prefix, offset, layout, depth + 1);
      }
      return;
    }
    const auto width = member.number(DW_AT_bit_size);
    const uint64_t bits = width ? static_cast<uint64_t>(*width) : type ? 8 * type->size() : 0;
    layout.fields.push_back({name, offset, spelling_of(type), bits, width.has_value()});
    add_links(layout.links, links_to(type), name, false);
  }

  TypeLayout::Member slot_of(const Die& method) {
    const std::string name = method.name();
    if (name.starts_with('~')) return {"the destructor", TypeLayout::no_place};
    const std::string readable = readable_name(method.text(DW_AT_linkage_name));
    const size_t start = readable.find("::" + name + "(");
    return {start == std::string::npos ? name : readable.substr(start + 2),
            method.number(DW_AT_vtable_elem_location).value_or(TypeLayout::no_place), spelling_of(method.type())};
  }

  TypeLayout layout_of(const Die& die) {
    TypeLayout layout{.header = posix::name_of(die.file()), .size = die.size()};
    members_read_ = 0;
    for (const Die& child : die.children()) {
      if (child.tag() == DW_TAG_inheritance) {
        const int64_t offset = child.has(DW_AT_virtuality) ? TypeLayout::no_place : bit_offset_of(child, 0);
        layout.bases.push_back({spelling_of(child.type()), offset});
        add_links(layout.links, links_to(child.type()), "", false);
      } else if (takes_space(child)) {
        read_field(child, "", 0, layout, 0);
      } else if (child.tag() == DW_TAG_subprogram && child.number(DW_AT_virtuality).value_or(0) != 0) {
        layout.slots.push_back(slot_of(child));
      } else if (child.tag() == DW_TAG_enumerator) {
        layout.values.push_back({child.name(), child.number(DW_AT_const_value).value_or(0)});
      } else {
        add_argument_links(layout.links, child, 0);
      }
    }
    return layout;
  }

  void read_declaration(const Die& die, Declaration& declaration) {
    if (declaration.header.empty()) declaration.header = posix::name_of(die.file());
    std::vector<Die> typed{die};
    if (die.tag() == DW_TAG_subprogram && !die.has(DW_AT_linkage_name)) {
      append(typed, filtered(die.children(), [](const Die& child) { return child.tag() == DW_TAG_formal_parameter; }));
    }
    for (const Die& one : typed) {
      for (const TypeLayout::Link& link : links_to(one.type())) add_unique(declaration.types, link.type);
    }
  }

  DwarfOrigin origin_;
  std::unordered_map<std::string, std::string> spellings_;  // each name as given, to its canonical form once needed
  std::unordered_map<const void*, const std::string*> names_;
  std::unordered_map<const void*, Links> links_;
  std::vector<Die> definitions_;
  std::vector<std::pair<std::string, Die>> declarations_;
  size_t members_read_ = 0;  // of the type that is being read
};

}  // namespace

TypeTable read_dwarf_types(const fs::path& file, DwarfOrigin origin) {
  // libdwfl applies an object file's relocations. Its usual way to find debug data would also ask servers.
  static const Dwfl_Callbacks callbacks{.find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*,
                                                             const char*, GElf_Word, char**) { return -1; },
                                        .section_address = dwfl_offline_section_address};
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&callbacks), dwfl_end);
  Dwfl_Module* module = session ? dwfl_report_offline(session.get(), "", file.c_str(), -1) : nullptr;
  if (module == nullptr) throw Error(std::string("libdw cannot read it: ") + dwfl_errmsg(-1));
  dwfl_report_end(session.get(), nullptr, nullptr);
  Dwarf_Addr bias = 0;
  Dwarf* dwarf = dwfl_module_getdwarf(module, &bias);
  if (dwarf == nullptr) return {};

  DwarfTypes types(origin);
  Dwarf_Off next = 0;
  size_t header = 0;
  // Before DWARF 5, type units have a section of their own.
  for (uint64_t signature = 0; uint64_t* in_types_section : {static_cast<uint64_t*>(nullptr), &signature}) {
    for (Dwarf_Off at = 0;; at = next) {
      const int status =
          dwarf_next_unit(dwarf, at, &next, &header, nullptr, nullptr, nullptr, nullptr, in_types_section, nullptr);
      if (status > 0) break;
      Dwarf_Die unit;
      if (status < 0 || (in_types_section ? dwarf_offdie_types : dwarf_offdie)(dwarf, at + header, &unit) == nullptr)
        throw Error(std::string("the debug data is damaged: ") + dwarf_errmsg(-1));
      check_interrupt();
      types.name_types_in(Die(unit), "", 0);
    }
  }
  return std::move(types).table();
}

}  // namespace wheelyard::check

#else

namespace wheelyard::check {

TypeTable read_dwarf_types(const fs::path& /*file*/, DwarfOrigin /*origin*/) {
  throw Error("only wheelyard for Linux can read debug data");
}

}  // namespace wheelyard::check

#endif
