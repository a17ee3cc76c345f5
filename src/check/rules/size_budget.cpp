// A budget shows growth in the change that causes it, and not on the day when an index refuses the upload.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

using SizedParts = std::vector<std::pair<uint64_t, std::string>>;

std::string list_largest_parts(SizedParts parts, size_t count) {
  std::ranges::sort(parts, std::greater());
  parts.resize(std::min(parts.size(), count));
  return join(mapped(parts, [](const auto& part) { return part.second + " " + human_size(part.first); }), ", ");
}

}  // namespace

void size_budget(const JudgedWheel& wheel, Reporter& report) {
  const uint64_t budget = wheel.options.max_size;
  const uint64_t size = wheel.wheel.archive().file()->size();
  if (budget == 0 || size <= budget) return;
  SizedParts files;
  std::vector<binary::device::Share> shares;
  for (const wheel::Member& member : wheel.contents.members) {
    files.emplace_back(member.entry->compressed_size, member.name());
    if (member.device_code) add_shares(shares, *member.device_code);
  }
  const SizedParts targets = mapped(shares, [](const auto& share) { return std::pair(share.bytes, share.target); });
  std::string message =
      fmt::format("is {}, which is {} over the budget of {}; its largest files, as compressed: {}", human_size(size),
                  human_size(size - budget), human_size(budget), list_largest_parts(files, 3));
  if (!targets.empty()) message += "; its largest targets, as installed: " + list_largest_parts(targets, 6);
  report.error(Kind::archive, "", message,
               targets.size() > 1 ? "keep the device code of fewer GPUs (docs/targets.md), or raise the budget"
                                  : "strip or leave out the largest files, or raise the budget");
}

}  // namespace wheelyard::check::rules
