#include "cache/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/io/hash.hpp"

namespace wheelyard::cache {
namespace {

// With the length first, ("ab", "c") and ("a", "bc") give different texts.
void append_field(std::string& fields, const std::string& value) {
  fields.append(std::to_string(value.size())).append(":").append(value);
}

std::string abbreviated(const std::string& value) {
  constexpr size_t longest = 70;
  const bool is_hash = value.size() >= 40 && is_hex(value);
  if (is_hash) return value.substr(0, 12);
  const size_t end = std::min(value.find('\n'), longest);
  return end < value.size() ? value.substr(0, end) + "..." : value;
}

std::string only_in(const Strings& list, const Strings& other) {
  const auto is_only_here = [&](const std::string& value) { return !contains(other, value); };
  return join(filtered(list, is_only_here, abbreviated), ", ");
}

std::string describe_change(const Inputs::Part& before, const Inputs::Part& now) {
  const std::string gone = only_in(before.shown, now.shown);
  const std::string added = only_in(now.shown, before.shown);
  if (gone == added) return now.name + " changed";
  if (gone.empty()) return fmt::format("{} changed: added {}", now.name, added);
  if (added.empty()) return fmt::format("{} changed: removed {}", now.name, gone);
  return fmt::format("{} changed: {} -> {}", now.name, gone, added);
}

}  // namespace

void Inputs::insert(Part part) {
  const auto place = std::ranges::lower_bound(parts_, part.name, {}, &Part::name);
  if (place != parts_.end() && place->name == part.name) {
    *place = std::move(part);
  } else {
    parts_.insert(place, std::move(part));
  }
}

void Inputs::add(std::string name, std::string_view value) {
  if (!value.empty()) add_list(std::move(name), Strings(1, std::string(value)));
}

void Inputs::add_list(std::string name, Strings values) {
  if (values.empty()) return;
  std::string fields;
  for (const std::string& value : values) append_field(fields, value);
  insert({std::move(name), sha256_hex(fields), std::move(values)});
}

void Inputs::add_opaque(std::string name, std::string_view value) {
  if (!value.empty()) insert({std::move(name), sha256_hex(value), {}});
}

void Inputs::add_unresolved(std::string name) {
  insert({std::move(name), {}, {}});
}

void Inputs::add_if_resolved(std::string name, const std::optional<std::string>& value) {
  return value ? add(std::move(name), *value) : add_unresolved(std::move(name));
}

Strings Inputs::unresolved() const {
  return filtered(parts_, [](const Part& part) { return part.digest.empty(); }, &Part::name);
}

std::string Inputs::shown(std::string_view name) const {
  const Part* part = find_by(parts_, &Part::name, name);
  return part ? join(part->shown, " ") : "";
}

std::string Inputs::key() const {
  if (const Strings names = unresolved(); !names.empty()) throw Error("the input '" + names[0] + "' is not resolved");
  return sha256_hex(serialized());
}

std::string Inputs::serialized() const {
  std::string fields;
  for (const Part& part : parts_) {
    append_field(fields, part.name);
    append_field(fields, part.digest);
  }
  return fields;
}

Strings Inputs::changes_since(const Inputs& earlier) const {
  Strings changes;
  for (const Part& part : parts_) {
    if (part.digest.empty()) continue;
    const Part* before = find_by(earlier.parts_, &Part::name, part.name);
    if (!before) {
      changes.push_back(part.name + " added");
    } else if (before->digest != part.digest) {
      changes.push_back(describe_change(*before, part));
    }
  }
  for (const Part& before : earlier.parts_) {
    if (!find_by(parts_, &Part::name, before.name)) changes.push_back(before.name + " removed");
  }
  return changes;
}

}  // namespace wheelyard::cache
