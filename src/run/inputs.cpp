#include "run/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace wheelyard::run {
namespace {

// Lengths keep ("ab", "c") apart from ("a", "bc").
std::string digest_of_list(const Strings& values) {
  Hasher hasher;
  for (const std::string& value : values) hasher.update(fmt::format("{}:{}", value.size(), value));
  return to_hex(hasher.finish());
}

std::string abbreviated(const std::string& value) {
  constexpr size_t longest = 70;
  const bool is_hash = value.size() >= 40 && value.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (is_hash) return value.substr(0, 12);
  const size_t end = std::min(value.find('\n'), longest);
  return end < value.size() ? value.substr(0, end) + "..." : value;
}

std::string only_in(const Strings& list, const Strings& other) {
  Strings values;
  for (const std::string& value : list) {
    if (!contains(other, value)) values.push_back(abbreviated(value));
  }
  return join(values, ", ");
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

Inputs::Inputs(std::vector<Part> parts) {
  for (Part& part : parts) insert(std::move(part));
}

void Inputs::insert(Part part) {
  const auto place = std::ranges::lower_bound(parts_, part.name, {}, &Part::name);
  if (place != parts_.end() && place->name == part.name) {
    *place = std::move(part);
  } else {
    parts_.insert(place, std::move(part));
  }
}

void Inputs::add(std::string name, std::string_view value) {
  if (!value.empty()) add_list(std::move(name), {std::string(value)});
}

void Inputs::add_list(std::string name, const Strings& values) {
  if (!values.empty()) insert({std::move(name), digest_of_list(values), values});
}

void Inputs::add_opaque(std::string name, std::string_view value) {
  if (!value.empty()) insert({std::move(name), sha256_hex(value), {}});
}

void Inputs::add_unresolved(std::string name) {
  insert({std::move(name), {}, {}});
}

Strings Inputs::unresolved() const {
  Strings names;
  for (const Part& part : parts_) {
    if (part.digest.empty()) names.push_back(part.name);
  }
  return names;
}

std::string Inputs::key() const {
  Strings fields;
  for (const Part& part : parts_) {
    if (part.digest.empty()) throw Error(fmt::format("the input '{}' is not resolved", part.name));
    fields.push_back(part.name);
    fields.push_back(part.digest);
  }
  return digest_of_list(fields);
}

Strings Inputs::changes_since(const Inputs& earlier) const {
  Strings changes;
  for (const Part& part : parts_) {
    if (part.digest.empty()) continue;
    const auto before = std::ranges::find(earlier.parts_, part.name, &Part::name);
    if (before == earlier.parts_.end()) {
      changes.push_back(part.name + " added");
    } else if (before->digest != part.digest) {
      changes.push_back(describe_change(*before, part));
    }
  }
  for (const Part& before : earlier.parts_) {
    if (std::ranges::find(parts_, before.name, &Part::name) == parts_.end())
      changes.push_back(before.name + " removed");
  }
  return changes;
}

}  // namespace wheelyard::run
