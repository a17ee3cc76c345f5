#include "audit/python/importers.hpp"

#include <cstddef>
#include <set>
#include <utility>
#include <vector>

#include "base/text/posix_path.hpp"
#include "packaging/python_source.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {

std::optional<Importer> Importers::of(const std::string& module) {
  if (!std::exchange(has_read_, true)) read_sources();
  const auto found = by_module_.find(module);
  return found == by_module_.end() ? std::nullopt : std::optional(found->second);
}

void Importers::read_sources() {
  constexpr size_t max_size = 4 << 20;  // larger files are generated data
  std::vector<std::pair<const wheel::Member*, packaging::PythonSource::Import>> imports;
  std::map<std::string, std::set<std::string>> attributes;  // by package
  for (const wheel::Member& member : contents_.members) {
    if (!member.name().ends_with(".py") || member.entry->size > max_size) continue;
    const std::string path = wheel::within_site(wheel::installed_path(member.name())).value_or("");
    const std::string package = replace_all(posix::folder_of(path), "/", ".");
    auto source = packaging::PythonSource::parse(contents_.wheel->read(member.name()).value_or(""), package);
    for (auto& import : source.imports) imports.emplace_back(&member, std::move(import));
    if (path.ends_with("/__init__.py")) attributes[package] = std::move(source.bound_names);
  }
  for (const auto& [member, import] : imports) {
    bool is_optional = import.is_optional;
    if (import.may_be_attribute) {
      const size_t dot = import.module.rfind('.');
      const std::set<std::string>& names = attributes[import.module.substr(0, dot)];
      if (names.contains(import.module.substr(dot + 1))) continue;
      is_optional |= names.contains("*") && import.module[dot + 1] != '_';
    }
    const auto [entry, is_new] = by_module_.try_emplace(import.module, Importer{member->name(), is_optional});
    if (entry->second.is_optional && !is_optional) entry->second = {member->name(), false};
  }
}

}  // namespace wheelyard::audit
