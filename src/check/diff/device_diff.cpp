#include "check/diff/device_diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "base/text/json.hpp"

namespace wheelyard::check {
namespace {

using DeviceFiles = std::span<const binary::device::File>;

std::vector<DeviceDiff::Size> compare_shares(DeviceFiles before, DeviceFiles after) {
  std::map<std::pair<binary::device::Kind, std::string>, DeviceDiff::Size> by_target;
  const auto count = [&](DeviceFiles files, uint64_t DeviceDiff::Size::* side) {
    for (const binary::device::File& file : files) {
      for (const binary::device::Share& share : shares_of(*file.code)) {
        by_target.try_emplace({share.kind, share.target}, DeviceDiff::Size{share.kind, share.target}).first->second.*
            side += share.bytes;
      }
    }
  };
  count(before, &DeviceDiff::Size::before);
  count(after, &DeviceDiff::Size::after);
  std::vector<DeviceDiff::Size> sizes;
  for (const auto& [key, size] : by_target) {
    if (size.before != size.after) sizes.push_back(size);
  }
  std::ranges::stable_sort(sizes, std::greater(),
                           [](const auto& size) { return size_distance(size.before, size.after); });
  return sizes;
}

std::string driver_change(const DeviceDiff::Driver& driver) {
  const auto name = [](binary::device::CudaVersion version) {
    return version == 0 ? std::string("none") : binary::device::driver_name(version);
  };
  return name(driver.before) + " -> " + name(driver.after);
}

// A line for each text that `describe` gives, after the GPUs that it gives it for.
template <class Items, class Describe>
Strings lines_of_gpus(const Items& items, std::string_view prefix, const Describe& describe) {
  Strings texts;
  for (const auto& item : items) add_unique(texts, describe(item));
  return mapped(texts, [&](const std::string& text) {
    const auto has_text = [&](const auto& item) { return describe(item) == text; };
    const Strings gpus = filtered(items, has_text, [](const auto& item) { return item.gpu; });
    return fmt::format("{}{}: {}", prefix, join(gpus, ", "), text);
  });
}

}  // namespace

std::string size_change(uint64_t before, uint64_t after) {
  return (after < before ? "-" : "+") + human_size(size_distance(before, after));
}

DeviceDiff diff_device_code(DeviceFiles before, DeviceFiles after) {
  DeviceDiff diff{.floor = {"", min_cuda(before), min_cuda(after)}, .sizes = compare_shares(before, after)};
  std::vector<binary::device::File> both(before.begin(), before.end());
  append(both, after);
  for (const binary::device::Gpu& gpu : candidate_gpus(both)) {
    const binary::device::WheelCoverage old = coverage(before, gpu);
    const binary::device::WheelCoverage now = coverage(after, gpu);
    if (old.status != now.status) {
      (now.status < old.status ? diff.lost : diff.gained).push_back({gpu.name, old.status, now.status});
    }
    if (old.min_cuda != 0 && now.min_cuda > old.min_cuda) diff.raised.push_back({gpu.name, old.min_cuda, now.min_cuda});
  }
  return diff;
}

Strings DeviceDiff::target_lines() const {
  const auto describe = [](const Target& target) {
    return fmt::format("{} -> {}", name_of(target.before), name_of(target.after));
  };
  Strings lines = lines_of_gpus(lost, "- ", describe);
  append(lines, lines_of_gpus(gained, "+ ", describe));
  return lines;
}

Strings DeviceDiff::driver_lines() const {
  const auto says_more = [&](const Driver& one) { return one.before != floor.before || one.after != floor.after; };
  Strings lines = lines_of_gpus(filtered(raised, says_more), "raised for ", driver_change);
  if (floor.before != floor.after) {
    lines.insert(lines.begin(), (floor.after > floor.before ? "raised: " : "lowered: ") + driver_change(floor));
  }
  return lines;
}

Strings DeviceDiff::size_lines() const {
  return mapped(sizes, [](const Size& size) {
    return fmt::format("{:>9} {} ({} -> {})", size_change(size.before, size.after), size.target,
                       human_size(size.before), human_size(size.after));
  });
}

Json DeviceDiff::json() const {
  const auto target_json = [](const Target& target) -> Json {
    return {{"target", target.gpu}, {"old", name_of(target.before)}, {"new", name_of(target.after)}};
  };
  const auto driver_json = [](const Driver& driver) {
    Json change = {{"old", binary::device::driver_name(driver.before)},
                   {"new", binary::device::driver_name(driver.after)}};
    if (!driver.gpu.empty()) change["target"] = driver.gpu;
    return change;
  };
  const auto size_json = [](const Size& size) -> Json {
    return {
        {"kind", name_of(size.kind)}, {"target", size.target}, {"old_bytes", size.before}, {"new_bytes", size.after}};
  };
  return {{"lost", mapped(lost, target_json)},
          {"gained", mapped(gained, target_json)},
          {"min_driver", driver_json(floor)},
          {"raised_drivers", mapped(raised, driver_json)},
          {"sizes", mapped(sizes, size_json)}};
}

}  // namespace wheelyard::check
