#include "binary/device/code.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "base/text/text.hpp"

namespace wheelyard::binary::device {
namespace {

std::tuple<std::string_view, uint64_t, std::string_view> sort_key_of_target(std::string_view target) {
  const size_t start = std::min(target.find_first_of("0123456789"), target.size());
  size_t end = std::min(target.find_first_not_of("0123456789", start), target.size());
  // AMD's last two places are hexadecimal, so that gfx90a follows gfx908.
  if (target.starts_with("gfx")) {
    const size_t length = std::min(target.find_first_of(":-"), target.size());
    if (length >= start + 3) end = std::min(end, length - 2);
  }
  return {target.substr(0, start), parse_unsigned(target.substr(start, end - start)).value_or(0), target.substr(start)};
}

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 7> names{"cubin", "ptx", "lto", "hip", "sycl", "ascend", "unknown"};
  return names.at(static_cast<size_t>(kind));
}

bool target_less(std::string_view a, std::string_view b) {
  return sort_key_of_target(a) < sort_key_of_target(b);
}

void add_shares(std::vector<Share>& shares, const DeviceCode& code) {
  std::map<std::pair<Kind, std::string>, uint64_t> totals;
  for (const Share& share : shares) totals[{share.kind, share.target}] = share.bytes;
  for (const Container& container : code.containers) {
    for (const Entry& entry : container.entries) totals[{entry.kind, entry.target}] += entry.size;
  }
  shares.clear();
  for (const auto& [key, bytes] : totals) shares.push_back({key.first, key.second, bytes});
  std::ranges::sort(shares, [](const Share& a, const Share& b) {
    return a.kind != b.kind ? a.kind < b.kind : target_less(a.target, b.target);
  });
}

std::vector<Share> shares_of(const DeviceCode& code) {
  std::vector<Share> shares;
  add_shares(shares, code);
  return shares;
}

}  // namespace wheelyard::binary::device
