#include <algorithm>

#include "audit/foreign/catalog.hpp"
#include "audit/foreign/platform.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit::foreign {
namespace {

std::optional<std::string> after(std::string_view token, const std::string& name) {
  if (name != token && !name.starts_with(std::string(token) + "/")) return std::nullopt;
  return name.substr(token.size());
}

std::optional<std::string> expand_loader_path(const std::string& name, const Node& node) {
  const auto rest = after("@loader_path", name);
  if (!rest || node.place.empty()) return std::nullopt;
  const std::string folder = posix::folder_of(node.place);
  return posix::normal((folder.empty() ? "." : folder) + *rest);
}

// Installed paths are relative, and those of the build machine absolute.
std::optional<std::string> expand(const std::string& name, const Node& node, const GraphOptions& options) {
  if (const auto rest = after("@executable_path", name)) {
    if (node.binary->program) return expand_loader_path("@loader_path" + *rest, node);
    return options.executable_path ? std::optional(posix::normal(*options.executable_path + *rest)) : std::nullopt;
  }
  return name.starts_with('/') ? name : expand_loader_path(name, node);
}

// Where dyld would look, its variables aside. A library inherits the search paths of those that led to it.
Strings dyld_candidates(const std::string& name, const Node& requester, const GraphOptions& options) {
  Strings paths;
  const auto rest = after("@rpath", name);
  if (const auto path = rest ? std::nullopt : expand(name, requester, options)) paths.push_back(*path);
  for (const Node* node = &requester; rest && node != nullptr; node = node->parent) {
    for (const std::string& entry : node->binary->run_paths) {
      if (const auto folder = expand(entry, *node, options)) add_unique(paths, posix::normal(*folder + *rest));
    }
  }
  return paths;
}

// What a folder of libraries may hold it as: under its framework or what follows @rpath, or by its name alone.
Strings ways_in_folder(const std::string& name) {
  Strings ways;
  if (const auto rest = after("@rpath", name)) ways.push_back(posix::normal("." + *rest));
  if (const size_t framework = name.rfind(".framework/"); framework != std::string::npos) {
    add_unique(ways, name.substr(name.rfind('/', framework) + 1));
  }
  add_unique(ways, posix::name_of(name));
  return ways;
}

Node* found(Need& need, Node* node, bool found_by_loader = false) {
  need = {need.name, Need::State::found, node, found_by_loader};
  return node;
}

Node* first_on_machine(const Strings& paths, const Node& requester, Catalog& catalog) {
  for (const std::string& path : paths) {
    if (Node* node = catalog.on_machine(path, &requester)) return node;
  }
  return nullptr;
}

}  // namespace

bool search_path_leads(const Node& owner, const Need& need) {
  const auto rest = after("@rpath", need.name);
  return rest && std::ranges::any_of(owner.binary->run_paths, [&](const std::string& entry) {
           const auto folder = expand(entry, owner, {});
           return folder && posix::normal(*folder + *rest) == need.node->place;
         });
}

Node* locate_dll(Need& need, const Node* requester, Catalog& catalog, const GraphOptions& options) {
  const std::string name = dll_file_name(need.name);
  if (Node* node = requester != nullptr ? catalog.installed_named(name, *requester) : nullptr) {
    return found(need, node, to_lower(posix::folder_of(node->place)) == to_lower(posix::folder_of(requester->place)));
  }
  if (requester != nullptr && requester->package != nullptr) return nullptr;
  Strings folders = options.folders;
  if (requester != nullptr && requester->is_bundled()) add_unique(folders, posix::folder_of(requester->name));
  for (const std::string& folder : folders) {
    if (Node* node = catalog.in_folder(folder, name, requester)) return found(need, node);
  }
  need.searched = folders;
  return nullptr;
}

Node* locate_dylib(Need& need, const Node& requester, Catalog& catalog, const GraphOptions& options) {
  const Strings candidates = dyld_candidates(need.name, requester, options);
  const std::string name = posix::name_of(need.name);
  Strings paths;
  bool in_system_folder = false;
  for (const std::string& path : candidates) {
    if (is_macos_path(path)) {
      in_system_folder = in_system_folder || macos_supplies(name) || name.starts_with("libswift");
    } else if (path.starts_with('/')) {
      paths.push_back(path);
    } else if (Node* node = catalog.installed_at(path, requester)) {
      found(need, node, true);
      need.borrowed = need.name.starts_with("@rpath") && !search_path_leads(requester, need);
      return node;
    }
  }
  if (in_system_folder) {
    need = {need.name, Need::State::system, nullptr, true};
    return nullptr;
  }
  if (Node* node = catalog.installed_named(name, requester)) return found(need, node);
  if (requester.package != nullptr) return nullptr;

  const auto insert_folders = [&](Strings::iterator at, const Strings& folders) {
    for (const std::string& folder : folders) {
      for (const std::string& way : ways_in_folder(need.name)) at = paths.insert(at, posix::join(folder, way)) + 1;
    }
  };
  insert_folders(need.name.starts_with("@") ? paths.end() : paths.begin(), options.folders);
  insert_folders(paths.end(), options.fallback_folders);
  if (requester.is_bundled()) paths.push_back(posix::join(posix::folder_of(requester.place), name));
  if (Node* node = first_on_machine(paths, requester, catalog)) return found(need, node);
  if (macos_supplies(name)) need.state = Need::State::system;
  for (const std::string& path : paths) add_unique(need.searched, posix::folder_of(path));
  return nullptr;
}

}  // namespace wheelyard::audit::foreign
