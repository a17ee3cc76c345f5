#include "publish/origin_note.hpp"

#include <algorithm>

#include "publish/layout.hpp"

namespace wheelyard::publish {

Strings OriginNote::keys() const {
  Strings keys;
  for (const std::string& digest : split(origin, ' ')) {
    if (!digest.empty()) keys.push_back(layout::origin_notes + digest + "-" + sha256);
  }
  return keys;
}

void OriginNote::write(store::Store& store, const std::string& package_key) const {
  for (const std::string& key : keys()) store.put_text(key, package_key + "\n");
}

bool OriginNote::is_in(store::Store& store) const {
  return std::ranges::any_of(keys(), [&](const std::string& key) { return store.stat(key).has_value(); });
}

void OriginNote::remove(store::Store& store) const {
  for (const std::string& key : keys()) store.try_remove(key);
}

std::map<std::string, std::string> noted_origins(store::Store& store) {
  std::map<std::string, std::string> origins;
  for (const store::ObjectInfo& object : store.list(layout::origin_notes)) {
    const Strings parts = split(object.key.substr(layout::origin_notes.size()), '-');
    if (parts.size() != 2 || !is_hex(parts[0])) continue;
    std::string& origin = origins[parts[1]];
    origin += (origin.empty() ? "" : " ") + parts[0];
  }
  return origins;
}

Strings unneeded_origin_notes(store::Store& store, const std::set<std::string>& known, int64_t time) {
  Strings keys;
  for (const store::ObjectInfo& object : store.list(layout::origin_notes)) {
    if (object.time >= time) continue;
    const std::string package(trim(store.get(object.key).value_or(store::Object()).bytes));
    const bool is_key = !package.empty() && !package.starts_with('/') && !contains(split(package, '/'), "..");
    if (!is_key || known.contains(package) || !store.stat(package)) keys.push_back(object.key);
  }
  return keys;
}

}  // namespace wheelyard::publish
