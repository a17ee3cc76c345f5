#include "init/workflows/matrix.hpp"

#include <algorithm>

#include "base/limit.hpp"
#include "base/text/json.hpp"
#include "init/workflows/expression.hpp"

namespace wheelyard::init {
namespace {

// GitHub runs at most 256, after `exclude`.
void check_combination_count(size_t count) {
  constexpr size_t most = 2000;
  if (count > most) throw limit_error("a matrix has more than " + std::to_string(most) + " combinations");
}

// An object matches if it has at least the pattern's members.
bool fits_pattern(const Json& value, const Json& pattern) {
  if (!value.is_structured() && !pattern.is_structured()) return !is_unknown(value) && are_equal_values(value, pattern);
  if (!value.is_object() || !pattern.is_object()) return value == pattern;
  for (const auto& member : pattern.items()) {
    if (!value.contains(member.key()) || !fits_pattern(value.at(member.key()), member.value())) return false;
  }
  return true;
}

std::vector<Json> product_of_axes(const Json& axes) {
  std::vector<Json> product(axes.empty() ? 0 : 1, Json::object());
  for (const auto& axis : axes.items()) {
    const Json values = axis.value().is_array() ? axis.value() : Json::array({axis.value()});
    check_combination_count(product.size() * values.size());
    std::vector<Json> longer;
    for (const Json& start : product) {
      for (const Json& value : values) longer.emplace_back(start)[axis.key()] = value;
    }
    product = std::move(longer);
  }
  return product;
}

}  // namespace

std::vector<Json> combinations_of(const Json& matrix) {
  if (!matrix.is_object()) return std::vector<Json>(1, matrix);
  Json axes = matrix;
  axes.erase("include");
  axes.erase("exclude");
  std::vector<Json> combinations = product_of_axes(axes);
  const Json excluded = matrix.value("exclude", Json());
  const Json included = matrix.value("include", Json());
  check_combination_count(std::max(excluded.size(), included.size()));
  for (const Json& pattern : excluded) {
    std::erase_if(combinations, [&](const Json& combination) { return fits_pattern(combination, pattern); });
  }
  // An entry adds to each original combination whose axes it agrees with. If there is none, it is a job of its own.
  const size_t originals = combinations.size();
  for (const Json& entry : included) {
    bool was_added = false;
    for (size_t i = 0; i < originals && entry.is_object(); ++i) {
      bool agrees = true;
      for (const auto& member : entry.items()) {
        if (axes.contains(member.key())) agrees = agrees && fits_pattern(combinations[i][member.key()], member.value());
      }
      if (!agrees) continue;
      was_added = true;
      for (const auto& member : entry.items()) {
        if (!axes.contains(member.key())) combinations[i][member.key()] = member.value();
      }
    }
    if (!was_added) combinations.push_back(entry);
  }
  if (combinations.empty()) combinations.emplace_back();
  return combinations;
}

}  // namespace wheelyard::init
