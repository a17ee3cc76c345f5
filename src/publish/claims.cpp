#include "publish/claims.hpp"

#include <algorithm>

#include "publish/layout.hpp"

namespace wheelyard::publish {
namespace {

Strings keys_of_claim(const Claim& claim) {
  Strings keys;
  for (const std::string& digest : split(claim.origin, ' ')) {
    if (!digest.empty()) keys.push_back(layout::claims + digest + "-" + claim.sha256);
  }
  return keys;
}

}  // namespace

void Claim::write(Store& store, const std::string& package_key) const {
  for (const std::string& key : keys_of_claim(*this)) store.put_text(key, package_key + "\n");
}

bool Claim::is_in(Store& store) const {
  return std::ranges::any_of(keys_of_claim(*this), [&](const std::string& key) { return store.stat(key).has_value(); });
}

void Claim::remove(Store& store) const {
  for (const std::string& key : keys_of_claim(*this)) store.try_remove(key);
}

std::map<std::string, std::string> claimed_origins(Store& store) {
  std::map<std::string, std::string> origins;
  for (const ObjectInfo& object : store.list(layout::claims)) {
    const Strings parts = split(object.key.substr(layout::claims.size()), '-');
    if (parts.size() != 2 || !is_hex(parts[0])) continue;
    std::string& origin = origins[parts[1]];
    origin += (origin.empty() ? "" : " ") + parts[0];
  }
  return origins;
}

Strings spent_claims(Store& store, const std::set<std::string>& known, int64_t time) {
  Strings keys;
  for (const ObjectInfo& object : store.list(layout::claims)) {
    if (object.time >= time) continue;
    const std::string package(trim(store.get(object.key).value_or(Object()).bytes));
    const bool is_key = !package.empty() && !package.starts_with('/') && !contains(split(package, '/'), "..");
    if (!is_key || known.contains(package) || !store.stat(package)) keys.push_back(object.key);
  }
  return keys;
}

}  // namespace wheelyard::publish
