#include "cache/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/os/per_thread.hpp"

namespace wheelyard::cache {
namespace {

// Lengths keep ("ab", "c") apart from ("a", "bc").
void append_field(std::string& fields, const std::string& value) {
  fields.append(std::to_string(value.size())).append(":").append(value);
}

// The cells of a matrix have most of their values in common.
std::string digest_of_list(const Strings& values) {
  constexpr size_t most_known = 4096;
  struct KnownDigests : std::unordered_map<std::string, std::string> {};
  auto& known = of_this_thread<KnownDigests>();
  if (known.size() > most_known) known.clear();
  std::string fields;
  for (const std::string& value : values) append_field(fields, value);
  const auto [place, is_new] = known.try_emplace(std::move(fields));
  if (is_new) place->second = sha256_hex(place->first);
  return place->second;
}

std::string abbreviated(const std::string& value) {
  constexpr size_t longest = 70;
  const bool is_hash = value.size() >= 40 && is_hex(value);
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
  constexpr size_t usual_count = 16;
  parts_.reserve(usual_count);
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
  std::string digest = digest_of_list(values);
  insert({std::move(name), std::move(digest), std::move(values)});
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
  std::string fields;
  for (const Part& part : parts_) {
    if (part.digest.empty()) throw Error(fmt::format("the input '{}' is not resolved", part.name));
    append_field(fields, part.name);
    append_field(fields, part.digest);
  }
  return sha256_hex(fields);
}

uint64_t Inputs::fingerprint() const {
  constexpr uint64_t odd_factor = 0x9e3779b97f4a7c15;
  const std::hash<std::string> hash;
  uint64_t sum = 0;
  for (const Part& part : parts_) sum = ((sum + hash(part.name)) * odd_factor + hash(part.digest)) * odd_factor;
  return sum;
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

}  // namespace wheelyard::cache
