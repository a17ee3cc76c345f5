#include "stack/keys.hpp"

namespace wheelyard::stack {

Key required(Key key) {
  key.is_required = true;
  key.summary += " Required.";
  return key;
}

const std::vector<Key>& all_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> all;
    for (const auto& group : setting_keys()) append(all, group);
    for (const auto& group : fixed_keys()) append(all, group);
    return all;
  }();
  return keys;
}

const Key* find_key(std::string_view path, KeyKind kind) {
  return find_first(all_keys(), [&](const Key& key) { return key.path == path && key.kind() == kind; });
}

Strings names_under(std::string_view prefix, KeyKind kind) {
  Strings names;
  for (const Key& key : all_keys()) {
    if (key.kind() != kind || !key.path.starts_with(prefix)) continue;
    const std::string_view rest = std::string_view(key.path).substr(prefix.size());
    add_unique(names, rest.substr(0, rest.find_first_of(".[")));
  }
  return names;
}

const Strings& source_location_keys() {
  static const Strings keys = {"path", "git", "sdist", "wheel"};
  return keys;
}

Strings placeholders_of(Fill fill) {
  if (fill == Fill::none) return {};
  Strings names = {"cell", "variant", "platform", "arch", "python", "abi", "channel"};
  if (fill == Fill::cell) return names;
  names.emplace_back("package");
  if (fill == Fill::package) return names;
  names.insert(names.end(), {"root", "sdk"});
  if (fill == Fill::installer) {
    names.emplace_back("installer");
    return names;
  }
  names.insert(names.end(), {"source", "source:", "commit", "version", "version:", "date", "out"});
  if (fill == Fill::wheel) names.emplace_back("wheel");
  return names;
}

}  // namespace wheelyard::stack
