#include "plan/peers.hpp"

#include <algorithm>
#include <set>

#include "packaging/interpreter.hpp"

namespace wheelyard::plan {
namespace {

std::string platform_and_variant(const stack::Cell& cell) {
  return cell.platform + "-" + cell.variant + "/";
}

bool is_only_for_its_python(const std::string& file, const stack::Cell& cell) {
  const auto name = packaging::WheelName::try_parse(file);
  return name && name->abis == Strings{cell.abi};
}

}  // namespace

bool is_pure_wheel(const std::string& file) {
  // "any" may also be the label of a wheel variant.
  const auto name = file.ends_with("-any.whl") ? packaging::WheelName::try_parse(file) : std::nullopt;
  return name && name->variant.empty();
}

bool wheel_serves(const std::string& file, const stack::Cell& from, const stack::Cell& to) {
  if (!is_pure_wheel(file) && (from.platform != to.platform || from.variant != to.variant)) return false;
  const auto name = packaging::WheelName::try_parse(file);
  const packaging::Interpreter python{.python = to.python};
  return name && std::ranges::any_of(name->tags(), [&](const auto& tag) { return python.accepts_python(tag); });
}

PeerIndex::Peers PeerIndex::peers_of(const Build& build) const {
  const bool may_be_portable = !is_only_for_its_python(build.last_file, *build.cell);
  std::set<size_t> may_share;
  std::set<size_t> all;
  const auto add_from = [&](const auto& index, const std::string& key) {
    const auto builds = index.find(key);
    if (builds == index.end()) return;
    for (const Build* other : builds->second) {
      const bool may_serve = other->last_file.empty() ? other == builds->second.front() && may_be_portable
                                                      : wheel_serves(other->last_file, *other->cell, *build.cell);
      if (may_serve) (other->sharing_group == build.sharing_group ? may_share : all).insert(other->step);
    }
  };
  if (first_by_key_.contains(build.key_group)) may_share.insert(first_by_key_.at(build.key_group)->step);
  for (const std::string& group : {std::string(), build.sharing_group}) {
    add_from(first_and_pure_, group);
    add_from(same_but_python_, platform_and_variant(*build.cell) + group);
  }
  all.insert(may_share.begin(), may_share.end());
  return {{may_share.begin(), may_share.end()}, {all.begin(), all.end()}};
}

void PeerIndex::add(Build build) {
  // The limit keeps planning linear in a matrix where every cell builds its own pure wheel.
  constexpr size_t most_pure_builds = 8;
  const Build& added = all_.emplace_back(std::move(build));
  first_by_key_.try_emplace(added.key_group, &added);
  for (const std::string& group : {std::string(), added.sharing_group}) {
    Builds& builds = first_and_pure_[group];
    if (builds.empty() || (is_pure_wheel(added.last_file) && builds.size() < most_pure_builds)) {
      builds.push_back(&added);
    }
    same_but_python_[platform_and_variant(*added.cell) + group].push_back(&added);
  }
}

}  // namespace wheelyard::plan
