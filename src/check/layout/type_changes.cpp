#include "check/layout/type_changes.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <unordered_map>

namespace wheelyard::check {
namespace {

using TypeMember = TypeLayout::Member;
using TypeMembers = std::vector<TypeMember>;
using MemberKind = MemberChange::Kind;

// Damaged debug data can make a class its own base.
constexpr size_t max_bases_followed = 1000;

bool is_same_base(const TypeMember& one, const TypeMember& other) {
  return one.name == other.name && one.place == other.place;
}

struct FlatMembers {
  TypeMembers fields;
  TypeMembers bases;  // those whose fields are not known, or have no fixed place
};

// The type's own fields, and those of the bases that the other side does not have at the same place.
FlatMembers flat_members(const TypeLayout& type, const TypeLayout& other, const TypeTable& table) {
  FlatMembers flat{.fields = type.fields};
  TypeMembers bases = filtered(type.bases, [&](const TypeMember& base) {
    return std::ranges::none_of(other.bases, [&](const TypeMember& theirs) { return is_same_base(base, theirs); });
  });
  for (size_t next = 0; next < bases.size() && next < max_bases_followed; ++next) {
    const TypeMember base = bases[next];
    const TypeLayout* layout = table.find(base.name);
    if (layout == nullptr || base.place == TypeLayout::no_place) {
      flat.bases.push_back(base);
      continue;
    }
    const auto shifted = [&](TypeMember member) {
      const uint64_t sum = static_cast<uint64_t>(member.place) + static_cast<uint64_t>(base.place);
      if (member.place != TypeLayout::no_place) member.place = static_cast<int64_t>(sum);
      return member;
    };
    append(bases, mapped(layout->bases, shifted));
    for (TypeMember& field : mapped(layout->fields, shifted)) {
      if (find_by(flat.fields, &TypeMember::name, field.name)) field.name = base.name + "::" + field.name;
      flat.fields.push_back(std::move(field));
    }
  }
  return flat;
}

// The virtual functions of these names, whether the type declares or inherits them.
TypeMembers slots_named(const std::set<std::string>& names, const TypeLayout& type, const TypeTable& table) {
  TypeMembers slots;
  std::set<std::string> left = names;
  std::vector<const TypeLayout*> classes{&type};
  for (size_t next = 0; next < classes.size() && next < max_bases_followed && !left.empty(); ++next) {
    append(slots, filtered(classes[next]->slots, [&](const TypeMember& slot) { return left.erase(slot.name) != 0; }));
    for (const TypeMember& base : classes[next]->bases) {
      if (const TypeLayout* layout = table.find(base.name)) classes.push_back(layout);
    }
  }
  return slots;
}

// Those of a base that both sides have are listed for that base.
std::set<std::string> slots_to_compare(const TypeLayout& type, const TypeLayout& other, const TypeTable& table) {
  std::set<std::string> names;
  std::vector<const TypeLayout*> classes{&type};
  for (size_t next = 0; next < classes.size() && next < max_bases_followed; ++next) {
    for (const TypeMember& slot : classes[next]->slots) names.insert(slot.name);
    for (const TypeMember& base : classes[next]->bases) {
      const TypeLayout* layout = table.find(base.name);
      if (layout != nullptr && !find_by(other.bases, &TypeMember::name, base.name)) classes.push_back(layout);
    }
  }
  return names;
}

bool has_same_type(const TypeMember& one, const TypeMember& other) {
  return one.type == other.type && (one.bits == other.bits || one.bits == 0 || other.bits == 0);
}

MemberChange member_change(MemberKind kind, const TypeMember* old, const TypeMember* now) {
  const auto is_bits = [](const TypeMember* member) { return member != nullptr && member->is_bit_field; };
  if (is_bits(old) || is_bits(now)) kind = MemberKind::bit_field;
  const auto place_of = [&](const TypeMember* member) -> std::optional<int64_t> {
    if (member == nullptr) return std::nullopt;
    const bool is_in_bytes = (kind == MemberKind::field || kind == MemberKind::base) && member->place > 0;
    return is_in_bytes ? member->place / 8 : member->place;
  };
  MemberChange change{kind, (old != nullptr ? old : now)->name, place_of(old), place_of(now)};
  if (old != nullptr && now != nullptr && !has_same_type(*old, *now)) {
    const uint64_t unit = kind == MemberKind::bit_field ? 1 : 8;
    change.old_type = old->type;
    change.new_type = now->type;
    change.old_size = old->bits / unit;
    change.new_size = now->bits / unit;
  }
  return change;
}

void compare_members(MemberKind kind, const TypeMembers& before, const TypeMembers& after,
                     std::vector<MemberChange>& changes) {
  const auto by_name = [](const TypeMembers& members) {
    std::unordered_map<std::string_view, const TypeMember*> found;
    for (const TypeMember& member : members) found.emplace(member.name, &member);
    return found;
  };
  const auto olds = by_name(before);
  const auto news = by_name(after);
  auto added = filtered(
      after, [&](const TypeMember& member) { return !olds.contains(member.name); },
      [](const TypeMember& member) { return &member; });
  for (const TypeMember& old : before) {
    if (olds.at(old.name) != &old) continue;
    const TypeMember* now = value_or(news, old.name);
    if (now == nullptr && (kind == MemberKind::field || kind == MemberKind::value)) {
      const auto renamed = std::ranges::find_if(
          added, [&](const TypeMember* other) { return other->place == old.place && has_same_type(old, *other); });
      if (renamed != added.end()) {
        added.erase(renamed);
        continue;
      }
    }
    if (now == nullptr || now->place != old.place || !has_same_type(old, *now))
      changes.push_back(member_change(kind, &old, now));
  }
  for (const TypeMember* member : added) changes.push_back(member_change(kind, nullptr, member));
}

}  // namespace

std::optional<TypeChange> change_of_type(const std::string& name, const TypeTable& before, const TypeTable& after) {
  const TypeLayout* old = before.find(name);
  const TypeLayout* now = after.find(name);
  if (old == nullptr || now == nullptr) return std::nullopt;
  TypeChange change{name, now->header, old->size, now->size};

  const FlatMembers old_members = flat_members(*old, *now, before);
  const FlatMembers new_members = flat_members(*now, *old, after);
  compare_members(MemberKind::base, old_members.bases, new_members.bases, change.members);
  compare_members(MemberKind::field, old_members.fields, new_members.fields, change.members);
  std::set<std::string> slots = slots_to_compare(*old, *now, before);
  slots.merge(slots_to_compare(*now, *old, after));
  compare_members(MemberKind::slot, slots_named(slots, *old, before), slots_named(slots, *now, after), change.members);
  compare_members(MemberKind::value, old->values, now->values, change.members);

  const auto is_new_value = [](const MemberChange& one) { return one.kind == MemberKind::value && !one.before; };
  if (old->size == now->size && std::ranges::all_of(change.members, is_new_value)) return std::nullopt;
  return change;
}

}  // namespace wheelyard::check
