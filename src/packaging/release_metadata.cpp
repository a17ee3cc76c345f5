#include "packaging/release_metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "packaging/name.hpp"

namespace wheelyard::packaging {
namespace {

SpecifierSet in_plain_spelling(SpecifierSet set) {
  for (Specifier& clause : set.clauses) {
    auto version = Version::try_parse(clause.operand);
    if (!version || clause.op == "===") continue;
    // The number of parts matters only to "~=".
    while (clause.op != "~=" && version->release.size() > 1 && version->release.back() == 0)
      version->release.pop_back();
    clause.operand = version->to_string();
  }
  std::ranges::sort(set.clauses, {}, [](const Specifier& clause) { return std::tie(clause.op, clause.operand); });
  return set;
}

// Each requirement as it is written, by a spelling that equal ones share.
std::map<std::string, std::string> by_plain_spelling(const std::vector<Requirement>& requirements) {
  std::map<std::string, std::string> written;
  for (const Requirement& requirement : requirements) {
    Requirement plain = requirement;
    plain.name = requirement.project();
    for (std::string& extra : plain.extras) extra = normalize_name(extra);
    std::ranges::sort(plain.extras);
    plain.specifiers = in_plain_spelling(plain.specifiers);
    written.emplace(plain.to_string(), requirement.to_string());
  }
  return written;
}

}  // namespace

bool is_same_release(const WheelName& a, const WheelName& b) {
  return a.version == b.version && a.project() == b.project() && a.variant == b.variant &&
         (a.build == b.build || a.tag_set() != b.tag_set());
}

Strings metadata_differences(const ResolverView& wheel, const ResolverView& other) {
  const auto own = by_plain_spelling(wheel.requirements);
  const auto others = by_plain_spelling(other.requirements);
  const auto only_in = [](const auto& one, const auto& another) {
    return join(filtered(
                    one, [&](const auto& entry) { return !another.contains(entry.first); },
                    [](const auto& entry) { return "'" + entry.second + "'"; }),
                ", ");
  };
  const std::string name = other.name.to_string();
  Strings differences;
  if (const std::string more = only_in(own, others); !more.empty())
    differences.push_back(fmt::format("requires {}, unlike {}", more, name));
  if (const std::string fewer = only_in(others, own); !fewer.empty())
    differences.push_back(fmt::format("does not require {}, unlike {}", fewer, name));
  const auto python = [](const ResolverView& view) {
    return in_plain_spelling(SpecifierSet::parse(view.requires_python)).to_string();
  };
  if (python(wheel) != python(other)) {
    differences.push_back(
        fmt::format("has Requires-Python '{}', but {} has '{}'", wheel.requires_python, name, other.requires_python));
  }
  return differences;
}

}  // namespace wheelyard::packaging
