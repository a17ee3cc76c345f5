// A wheel that imports a function of PyTorch's stable ABI does not load with a PyTorch from before that function.

#include "audit/torch/torch_floor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/neighbours.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

using audit::TorchRelease;

std::vector<packaging::Requirement> active_torch_requirements(const Package& package, const JudgedWheel& wheel) {
  return filtered(audit::active_requirements(package.metadata, wheel.wheel.name()),
                  [](const packaging::Requirement& one) { return one.project() == "torch"; });
}

// The newest series before `limit` that the requirements admit.
std::optional<TorchRelease> admitted_before(const std::vector<packaging::Requirement>& limits, TorchRelease limit) {
  constexpr uint64_t most = 255;  // PyTorch has a byte for each number
  constexpr uint64_t last_of_torch_1 = 13;
  for (uint64_t first = std::min(limit.first, most); first > 0; --first) {
    const uint64_t end = first == limit.first ? limit.second : first == 1 ? last_of_torch_1 + 1 : most;
    for (uint64_t second = std::min(end, most); second-- > 0;) {
      if (admit_series(limits, first, second)) return TorchRelease(first, second);
    }
  }
  return std::nullopt;
}

// The newest import of each file.
std::map<std::string, audit::DatedImport> newest_torch_imports(const JudgedWheel& wheel) {
  Packages at_hand = wheel.providers.against;
  append(at_hand, wheel.providers.judged);
  std::erase(at_hand, &wheel.package);
  std::map<std::string, audit::DatedImport> newest;
  for (const audit::DatedImport& dated : audit::dated_torch_imports(wheel.contents, at_hand)) {
    audit::DatedImport& kept = newest.try_emplace(dated.file, dated).first->second;
    if (dated.since > kept.since || (dated.since == kept.since && dated.symbol < kept.symbol)) kept = dated;
  }
  return newest;
}

}  // namespace

void torch_floor(const JudgedWheel& wheel, Reporter& report) {
  const auto imports = newest_torch_imports(wheel);
  if (imports.empty()) return;
  // Only the wheel's own requirement is its promise, but those of what it requires narrow the installer's choice too.
  auto limits = active_torch_requirements(wheel.package, wheel);
  const bool is_promised = !limits.empty();
  if (!is_promised) limits = limits_on(wheel, "torch");
  for (const Package* provider : wheel.installation.providers()) {
    if (wheel.installation.is_required(*provider)) append(limits, active_torch_requirements(*provider, wheel));
  }
  TorchRelease floor = audit::first_stable_torch;
  for (const auto& [file, newest] : imports) floor = std::max(floor, newest.since);

  for (const auto& [file, newest] : imports) {
    const auto admitted = admitted_before(limits, newest.since);
    if (!admitted) continue;
    const std::string fault = fmt::format("which no torch before {} has", audit::name_of_release(newest.since));
    const std::string cause = limits.empty() ? "the wheel does not require torch"
                                             : fmt::format("the requirement {} also admits {}", describe_limits(limits),
                                                           audit::name_of_release(*admitted));
    report.add({.is_error = is_promised,
                .kind = Kind::requirement,
                .file = file,
                .message = fmt::format("imports {}, {}, but {}", newest.symbol, fault, cause),
                .hint = fmt::format("require torch>={}, or build with TORCH_TARGET_VERSION set to the oldest torch "
                                    "that the wheel is for",
                                    audit::name_of_release(floor)),
                .cause = fault + cause});
  }
}

}  // namespace wheelyard::check::rules
