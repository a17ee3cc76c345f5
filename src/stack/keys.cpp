#include "stack/keys.hpp"

#include <algorithm>

namespace wheelyard::stack {

const std::vector<Key>& all_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> all = setting_keys();
    std::ranges::move(fixed_keys(), std::back_inserter(all));
    return all;
  }();
  return keys;
}

const Key* find_key(std::string_view path, bool setting) {
  const auto found = std::ranges::find_if(
      all_keys(), [&](const Key& key) { return key.path == path && (key.scope != Scope::fixed) == setting; });
  return found == all_keys().end() ? nullptr : &*found;
}

Strings names_under(std::string_view prefix, bool setting) {
  Strings names;
  for (const Key& key : all_keys()) {
    if ((key.scope != Scope::fixed) != setting || !key.path.starts_with(prefix)) continue;
    const std::string_view rest = std::string_view(key.path).substr(prefix.size());
    add_unique(names, rest.substr(0, rest.find_first_of(".[")));
  }
  return names;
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
  names.insert(names.end(), {"source", "source:", "commit", "version", "date", "out"});
  if (fill == Fill::wheel) names.emplace_back("wheel");
  return names;
}

std::string type_name(const Key& key) {
  switch (key.type) {
    case Type::boolean:
      return "boolean";
    case Type::integer:
      return "integer";
    case Type::duration:
      return "duration";
    case Type::size:
      return "size";
    case Type::string:
      return "string";
    case Type::table:
      return "table";
    case Type::table_of_lists:
      return "table of lists";
    default:
      return "list";
  }
}

}  // namespace wheelyard::stack
