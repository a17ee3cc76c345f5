#include "plan/builders.hpp"

#include <algorithm>

#include "plan/forecast.hpp"

namespace wheelyard::plan {
namespace {

std::string kind_of_cell(const stack::Cell& cell) {
  return cell.platform + "-" + cell.variant;
}

}  // namespace

void Builders::add(Builder builder) {
  // A pure wheel from other inputs is only there to be compared with, and a few are enough for that.
  constexpr size_t few = 8;
  const Builder& added = all_.emplace_back(std::move(builder));
  const bool is_pure = is_pure_wheel(added.last_file);
  if (is_first(added) || (is_pure && for_everyone_.size() < few)) for_everyone_.push_back(&added);
  if (is_pure) pure_by_portable_[added.portable].push_back(&added);
  by_kind_[kind_of_cell(*added.cell)].push_back(&added);
  by_inputs_[added.inputs].push_back(&added);
}

std::vector<const Builder*> Builders::candidates_for(const Builder& later) const {
  List found = for_everyone_;
  const auto add_from = [&](const auto& index, const auto& key) {
    const auto list = index.find(key);
    if (list != index.end()) found.insert(found.end(), list->second.begin(), list->second.end());
  };
  add_from(by_kind_, kind_of_cell(*later.cell));
  add_from(by_inputs_, later.inputs);
  add_from(pure_by_portable_, later.portable);
  std::ranges::sort(found, {}, &Builder::step);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace wheelyard::plan
