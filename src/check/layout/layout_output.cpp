#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text/json.hpp"
#include "check/cxx_names.hpp"
#include "check/layout/layout_diff.hpp"

namespace wheelyard::check {
namespace {

const char* kind_name(MemberChange::Kind kind) {
  constexpr std::array names{"base", "field", "bit-field", "slot", "value"};
  return names.at(static_cast<size_t>(kind));
}

std::string short_list(Strings items, size_t most, bool complete) {
  if (complete || items.size() <= most) return join(items, ", ");
  const size_t more = items.size() - most;
  items.resize(most);
  return fmt::format("{} and {} more", join(items, ", "), more);
}

// A slot's parameters only tell overloads apart, which the JSON does.
std::string shown_name(const MemberChange& member) {
  const size_t open = member.name.find('(');
  const bool is_cut =
      member.kind == MemberChange::Kind::slot && member.before && member.after && open != std::string::npos;
  return is_cut ? member.name.substr(0, open) + "()" : member.name;
}

std::string shown_place(const MemberChange& member, int64_t place) {
  const bool has_none = place == TypeLayout::no_place && member.kind != MemberChange::Kind::value;
  return has_none ? "virtual" : std::to_string(place);
}

// One line for each kind of member and each thing that happened to it, in the order of their first appearance.
Strings member_lines(const std::vector<MemberChange>& members, bool complete) {
  std::vector<std::pair<std::string, Strings>> groups;
  const auto add = [&](const MemberChange& member, const char* what, const std::string& detail) {
    const std::string heading = fmt::format("{}s {}", kind_name(member.kind), what);
    auto* group = find_first(groups, [&](const auto& known) { return known.first == heading; });
    (group != nullptr ? *group : groups.emplace_back(heading, Strings{})).second.push_back(shown_name(member) + detail);
  };
  for (const MemberChange& member : members) {
    if (!member.before || !member.after) {
      add(member, member.before ? "removed" : "added",
          " at " + shown_place(member, member.before ? *member.before : *member.after));
    } else if (member.before != member.after) {
      add(member, "moved",
          fmt::format(" {} -> {}", shown_place(member, *member.before), shown_place(member, *member.after)));
    }
    if (member.old_type != member.new_type) {
      add(member, "of another type", fmt::format(" {} -> {}", member.old_type, member.new_type));
    } else if (member.old_size != member.new_size) {
      add(member, "resized", fmt::format(" {} -> {}", member.old_size, member.new_size));
    }
  }
  return mapped(groups, [&](const auto& group) { return group.first + ": " + short_list(group.second, 12, complete); });
}

Json member_json(const MemberChange& member) {
  return {{"kind", kind_name(member.kind)},
          {"name", member.name},
          {"old", or_null(member.before)},
          {"new", or_null(member.after)},
          {"old_type", text_or_null(member.old_type)},
          {"new_type", text_or_null(member.new_type)},
          {"old_size", member.old_size},
          {"new_size", member.new_size}};
}

}  // namespace

Strings layout_change_lines(const ReachedChange& change, bool complete) {
  const TypeChange& type = change.type;
  Strings details;
  if (type.old_size != type.new_size)
    details.push_back(fmt::format("size: {} -> {} bytes", type.old_size, type.new_size));
  append(details, member_lines(type.members, complete));
  const std::string files = short_list(change.used_by, 3, complete);
  const Strings way(change.path.begin(), change.path.end() - 1);
  details.push_back(way.empty() ? "used by " + files : "reached by " + files + " through " + join(way, ", then "));
  if (complete) details.push_back("from the symbol " + readable_name(change.symbol));
  Strings lines{fmt::format("~ {}, in {}", type.name, type.header)};
  for (const std::string& detail : details) lines.push_back("    " + detail);
  return lines;
}

Strings layout_notes(const LayoutDiff& diff, bool complete) {
  if (!diff.not_compared.empty()) return {"Layouts were not compared: " + diff.not_compared + "."};
  if (diff.source.empty()) return {"No layout was read: the wheel's symbols name no type whose layout it depends on."};
  Strings notes{"Layouts are from " + diff.source + "."};
  if (diff.changes.empty()) notes.emplace_back("None changed that the wheel's symbols lead to.");
  if (!diff.unreached.empty()) {
    notes.push_back(fmt::format("Inline code may still use {} that changed: {}.",
                                count_of(diff.unreached.size(), "other type"),
                                short_list(diff.unreached, 3, complete)));
  }
  if (!diff.unknown.empty()) {
    notes.push_back(fmt::format("Not compared, for lack of a definition on one side or both: {}.",
                                short_list(diff.unknown, 5, complete)));
  }
  return notes;
}

Json layout_json(const LayoutDiff& diff) {
  const auto types = mapped(diff.changes, [](const ReachedChange& change) -> Json {
    return {{"name", change.type.name},
            {"header", change.type.header},
            {"old_size", change.type.old_size},
            {"new_size", change.type.new_size},
            {"members", mapped(change.type.members, member_json)},
            {"symbol", change.symbol},
            {"path", change.path},
            {"behind_pointer", change.is_behind_pointer},
            {"used_by", change.used_by}};
  });
  return {{"compared", diff.not_compared.empty()}, {"why_not", text_or_null(diff.not_compared)},
          {"source", text_or_null(diff.source)},   {"changed", types},
          {"unreached", diff.unreached},           {"unknown", diff.unknown}};
}

}  // namespace wheelyard::check
