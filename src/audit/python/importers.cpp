#include "audit/python/importers.hpp"

#include <cstddef>
#include <string_view>
#include <utility>

#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

std::string python_package_of(const wheel::Member& member) {
  const std::string path = wheel::within_site(wheel::installed_path(member.name())).value_or("");
  return replace_all(posix::folder_of(path), "/", ".");
}

}  // namespace

std::optional<Importer> Importers::of(const std::string& module) {
  if (!std::exchange(has_index_, true)) index_sources();
  const size_t dot = module.rfind('.');
  const std::string name = module.substr(dot + 1);
  const std::string package = module.substr(0, dot);
  std::optional<Importer> optional;
  for (const wheel::Member* member : value_or(by_word_, name)) {
    for (const packaging::PythonSource::Import& import : source_of(*member).imports) {
      if (import.module != module) continue;
      // An optional import counts even then, because its fallback usually binds the same name.
      if (import.may_be_attribute && !import.is_optional && binds(package, name)) continue;
      const bool may_be_from_star = import.may_be_attribute && !name.starts_with('_') && binds(package, "*");
      if (!import.is_optional && !may_be_from_star) return Importer{member->name(), false};
      if (!optional) optional = Importer{member->name(), true};
    }
  }
  return optional;
}

void Importers::index_sources() {
  constexpr size_t max_size = 4 << 20;  // larger files are generated data
  for (const wheel::Member& member : contents_.members) {
    if (!member.name().ends_with(".py") || member.damage || member.entry->size > max_size) continue;
    if (member.name().ends_with("/__init__.py")) packages_[python_package_of(member)] = &member;
    const std::string text = contents_.wheel->read(member.name()).value_or("");
    for (const std::string_view word : packaging::PythonSource::words_near_imports(text))
      by_word_[std::string(word)].push_back(&member);
  }
}

const packaging::PythonSource& Importers::source_of(const wheel::Member& member) {
  const auto [entry, is_new] = sources_.try_emplace(&member);
  if (is_new) {
    entry->second =
        packaging::PythonSource::parse(contents_.wheel->read(member.name()).value_or(""), python_package_of(member));
  }
  return entry->second;
}

bool Importers::binds(const std::string& package, const std::string& name) {
  const wheel::Member* init = value_or(packages_, package);
  return init != nullptr && source_of(*init).bound_names.contains(name);
}

}  // namespace wheelyard::audit
