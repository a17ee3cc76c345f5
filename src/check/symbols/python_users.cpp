#include "check/symbols/python_users.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

namespace wheelyard::check {
namespace {

std::vector<ApiImport> api_imports(const JudgedWheel& wheel, const Library& library, const PythonUser& user) {
  std::vector<ApiImport> imports;
  std::set<std::string_view> seen;
  for (const binary::Binary* slice : wheel.slices_of(library)) {
    for (const binary::Symbol& symbol : slice->imports) {
      if (symbol.weak || !audit::is_python_api(symbol.name) || !seen.insert(symbol.name).second) continue;
      const binary::SymbolVersion* source = slice->version_of(symbol);
      const auto defines = [&](const Library* other) {
        return wheel.tables.exports_of(*other->binary).contains(symbol.name);
      };
      if (source == nullptr) {
        if (std::ranges::none_of(user.graph->libraries(), defines))
          imports.push_back({symbol.name, audit::ApiLibrary::process, user.pythons});
      } else if (const auto dll = audit::PythonDll::named(source->library); dll && !source->weak) {
        const auto has_dll = [&](const audit::Python* python) { return dll->comes_with(*python); };
        imports.push_back({symbol.name, dll->library, filtered(user.pythons, has_dll)});
      }
    }
  }
  return imports;
}

bool loads_own_python(const Graph& graph, const Library& library) {
  return std::ranges::any_of(library.binary->needed, [&](const std::string& name) {
    return audit::is_libpython(name) ||
           (audit::PythonDll::named(name) && std::ranges::any_of(graph.libraries(), [&](const Library* other) {
              return to_lower(other->name).ends_with(to_lower(name));
            }));
  });
}

std::vector<PythonUser> python_users(const JudgedWheel& wheel, const audit::Extensions& extensions) {
  std::map<std::string_view, const audit::Extension*> files;
  for (const audit::Extension* file : extensions.all()) files[file->path()] = file;
  const auto file_of = [&](const Library* library) {
    return library->in_wheel() ? value_or(files, library->name) : nullptr;
  };

  std::map<const Library*, PythonUser> users;
  const auto load = [&](const Graph& graph, const Library& root, const audit::Pythons& pythons, bool is_imported) {
    for (const Library* library : graph.closure(root)) {
      if (file_of(library) == nullptr) continue;
      PythonUser& user =
          users.try_emplace(library, PythonUser{file_of(library), &graph, library, {}, is_imported}).first->second;
      if (user.is_imported != is_imported) continue;
      append(user.pythons, filtered(pythons, [&](const audit::Python* one) { return !contains(user.pythons, one); }));
    }
  };
  // What modules load comes first. Any other library may be opened by its path, unless only a program needs it.
  for (const bool modules : {true, false}) {
    for (const Graph& graph : wheel.graphs) {
      for (const Library* root : graph.roots()) {
        const audit::Extension* file = file_of(root);
        if (file == nullptr || file->is_module() != modules) continue;
        audit::Pythons pythons = file->finders;
        if (!modules && loads_own_python(graph, *root)) continue;
        if (!modules && !file->named_abi().starts_with("cp")) {
          const auto is_meant = [&](const audit::Python& python) { return file->is_meant_for(python); };
          pythons = filtered(extensions.pythons(), is_meant, [](const audit::Python& python) { return &python; });
        }
        load(graph, *root, pythons, modules);
      }
    }
  }

  std::vector<PythonUser> loaded;
  for (auto& [library, user] : users) {
    if (user.pythons.empty()) continue;
    std::ranges::sort(user.pythons);
    user.imports = api_imports(wheel, *library, user);
    loaded.push_back(std::move(user));
  }
  std::ranges::sort(loaded, {}, [](const PythonUser& user) { return user.file->path(); });
  return loaded;
}

}  // namespace

bool PythonUser::is_used(const JudgedWheel& wheel) const {
  const std::string name = file->last_name();
  return is_imported || wheel.python_code_mentions(name.size() > 6 && name.starts_with("lib") ? name.substr(3) : name);
}

PythonUse::PythonUse(const JudgedWheel& wheel)
    : extensions(wheel.contents), users(python_users(wheel, extensions)), importers(wheel.contents) {}

const PythonUse& JudgedWheel::python() const {
  if (!python_) python_ = std::make_shared<PythonUse>(*this);
  return *python_;
}

Strings absent_libraries_of(const Graph& graph, const Library& library) {
  Strings absent;
  for (const Library* loaded : graph.closure(library)) {
    for (const Need& need : graph.needs_of(*loaded)) {
      if (need.state == Need::State::missing || need.state == Need::State::excluded) add_unique(absent, need.name);
    }
  }
  return absent;
}

}  // namespace wheelyard::check
