#include "audit/library_finder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/drivers.hpp"
#include "audit/survey.hpp"
#include "base/error.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

constexpr size_t max_libraries = 2000;

// Where a search-path entry or a needed path leads. One that depends on the current folder leads nowhere.
std::optional<std::string> expand_entry(const std::string& entry, const Library& library) {
  if (entry.starts_with('/')) return posix::normal(entry);
  if (library.home == Library::Home::wheel) return wheel::expand_origin(entry, library.place);
  const auto rest = wheel::after_origin(entry);
  return rest ? std::optional(posix::normal(posix::folder_of(library.name) + std::string(*rest))) : std::nullopt;
}

}  // namespace

const Resolution* Tree::find(std::string_view name) const {
  const auto found = std::ranges::find(resolutions, name, &Resolution::name);
  return found == resolutions.end() ? nullptr : &*found;
}

std::string Tree::chain_to(const Resolution& resolution) const {
  if (resolution.needed_by == root) return root->name + " -> " + resolution.name;
  return chain_to(*std::ranges::find(resolutions, resolution.needed_by, &Resolution::library)) + " -> " +
         resolution.name;
}

LibraryFinder::LibraryFinder(System& system, ResolverOptions options)
    : system_(system), options_(std::move(options)), default_folders_(system.default_folders(options_.libc)) {
  for (const Package* package : options_.against) {
    for (const Package::File& file : package->files) {
      if (file.installed.empty() || is_stub(file.installed)) continue;
      other_files_.try_emplace(posix::name_of(file.installed),
                               Library{Library::Home::other_package, file.name, file.installed, nullptr, package});
    }
  }
}

const Library& LibraryFinder::add_wheel_file(const wheel::Member& member) {
  const std::string place = wheel::installed_path(member.name());
  return wheel_files_
      .try_emplace(place,
                   Library{Library::Home::wheel, member.name(), place, member.binary.get(), nullptr, member.entry->crc})
      .first->second;
}

const Library& LibraryFinder::add_system_file(const SystemLibrary& file) {
  return system_files_
      .try_emplace(file.real_path, Library{Library::Home::system, file.path, file.real_path, &file.binary})
      .first->second;
}

Strings LibraryFinder::search_folders(const Library& library) {
  Strings folders;
  for (const std::string& entry : library.binary->search_path()) {
    if (const auto folder = expand_entry(entry, library)) add_unique(folders, *folder);
  }
  return folders;
}

Tree LibraryFinder::resolve(const Library& root) {
  Tree tree{&root};
  walk(tree, root);
  return tree;
}

void LibraryFinder::walk(Tree& tree, const Library& library) {
  for (const std::string& name : library.binary->needed) {
    if (tree.find(name) != nullptr) continue;
    if (tree.resolutions.size() == max_libraries) {
      throw Error(fmt::format("{} needs more than {} libraries, which is the limit", tree.root->name, max_libraries));
    }
    Resolution& resolution = tree.resolutions.emplace_back(Resolution{.name = name, .needed_by = &library});
    resolve_one(tree, resolution);
    if (resolution.state == Resolution::State::found && resolution.library->binary != nullptr)
      walk(tree, *resolution.library);
  }
}

bool LibraryFinder::is_excluded(const std::string& name_or_path) {
  bool excluded = false;
  for (const std::string& pattern : options_.exclude) {
    if (!glob_match(pattern, name_or_path)) continue;
    add_unique(used_excludes_, pattern);
    excluded = true;
  }
  return excluded;
}

std::vector<LibraryFinder::Folder> LibraryFinder::folders_for(const Library& root, const Library& requester) const {
  std::vector<Folder> folders;
  const auto add = [&](const Strings& paths, const std::string& source) {
    for (const std::string& path : paths) {
      if (std::ranges::find(folders, path, &Folder::path) == folders.end()) folders.push_back({path, source});
    }
  };
  const auto add_own = [&](const Library& library) {
    add(search_folders(library),
        (library.binary->runpath ? "the RUNPATH of " : "the RPATH of ") + posix::name_of(library.name));
  };
  if (!root.binary->runpath) add_own(root);
  add_own(requester);
  add(system_.library_path(), "the library path");
  add_own(root);
  add(default_folders_, "the system's folders");
  if (root.binary->interpreter && root.binary->interpreter->starts_with('/')) {
    const std::string folder = posix::folder_of(*root.binary->interpreter);
    add({folder, "/usr" + folder}, "the loader's folder");
  }
  return folders;
}

void LibraryFinder::search(const std::vector<Folder>& folders, bool in_wheel_only, Resolution& resolution) {
  const bool avoids_stubs = options_.for_repair && !matches_any(options_.bundle, resolution.name);
  for (const Folder& folder : folders) {
    const std::string path =
        resolution.name.find('/') == std::string::npos ? posix::join(folder.path, resolution.name) : folder.path;
    const Library* library = nullptr;
    if (const auto member = wheel_files_.find(path); member != wheel_files_.end()) {
      library = &member->second;
    } else if (const SystemLibrary* file =
                   path.starts_with('/') && !in_wheel_only ? system_.library_at(path) : nullptr) {
      library = &add_system_file(*file);
    }
    if (library == nullptr || !resolution.needed_by->binary->platform.can_load(library->binary->platform)) continue;
    // A stub is remembered in case the real library does not turn up further on.
    const bool stub =
        avoids_stubs && library->home == Library::Home::system && (is_stub(path) || is_stub(library->place));
    if (stub && resolution.library != nullptr) continue;
    resolution.state = stub ? Resolution::State::stub : Resolution::State::found;
    resolution.library = library;
    resolution.path = path;
    resolution.found_through = folder.source;
    if (!stub) return;
  }
}

// By file name, else by soname, since wheels cannot hold the links that usually give a library that name.
const Library* LibraryFinder::shipped_elsewhere(const Resolution& resolution) const {
  const std::string name = posix::name_of(resolution.name);
  const Library& requester = *resolution.needed_by;
  std::vector<const Library*> candidates;
  for (const auto& [place, library] : wheel_files_) {
    // A module is often named like the library that it wraps.
    const bool is_module = extension_generation(*library.binary, place) != 0;
    const bool answers = library.binary->soname == name || (posix::name_of(place) == name && !is_module);
    if (answers && &library != &requester && library.binary->dynamic && !is_stub(place)) candidates.push_back(&library);
  }
  if (candidates.empty()) return nullptr;

  // Several may be builds for different back ends. The one beside the binary, or in a folder named like one of its
  // search path, is the one that it was linked to; without such a sign none is taken.
  const auto sign = [&](const Library* library) {
    const Strings folders = split(posix::folder_of(library->place), '/');
    size_t best = posix::folder_of(library->place) == posix::folder_of(requester.place) ? 1 : 0;
    for (const std::string& entry : requester.binary->search_path()) {
      const Strings parts = split(posix::normal(entry), '/');
      best = std::max<size_t>(
          best,
          2 * (std::mismatch(parts.rbegin(), parts.rend(), folders.rbegin(), folders.rend()).first - parts.rbegin()));
    }
    return best;
  };
  const Library* chosen = std::ranges::max(candidates, {}, [&](const Library* library) {
    return std::pair(sign(library), posix::name_of(library->place) == name);
  });
  const auto rivals = [&](const Library* other) { return sign(other) == sign(chosen) && other->crc != chosen->crc; };
  return std::ranges::any_of(candidates, rivals) ? nullptr : chosen;
}

const Library* LibraryFinder::in_other_package(const std::string& needed) {
  const std::string name = posix::name_of(needed);
  if (other_files_.contains(name)) return &other_files_.at(name);
  // The file may have a longer version in its name than its soname has.
  for (auto next = other_files_.upper_bound(name); next != other_files_.end() && next->first.starts_with(name);
       ++next) {
    const auto binary = std::ranges::find(next->second.package->files, next->second.name, &Package::File::name)->read();
    if (binary && binary->soname == name) return &other_files_.try_emplace(name, next->second).first->second;
  }
  return nullptr;
}

void LibraryFinder::resolve_one(const Tree& tree, Resolution& resolution) {
  using State = Resolution::State;
  const std::string& name = resolution.name;
  const auto settle = [&](State state, const Library* library = nullptr) {
    resolution.state = state;
    resolution.library = library;
  };
  if (is_excluded(name)) return settle(State::excluded);
  if (is_libpython(name)) return settle(options_.libc == Libc::android ? State::allowed : State::python);
  if (options_.is_allowed && options_.is_allowed(name)) return settle(State::allowed);

  std::vector<Folder> folders;
  if (name.find('/') == std::string::npos) {
    folders = folders_for(*tree.root, *resolution.needed_by);
  } else if (const auto path = expand_entry(name, *resolution.needed_by)) {
    folders = {{*path, "its own path"}};
  }
  // What the wheel or its neighbours ship wins over a copy on the build machine, whichever comes first on the path.
  if (options_.for_repair || in_other_package(name) != nullptr) {
    search(folders, true, resolution);
    if (resolution.state == State::found) return;
    if (const Library* shipped = options_.for_repair ? shipped_elsewhere(resolution) : nullptr)
      return settle(State::found, shipped);
  }
  if (options_.for_repair && is_driver(posix::name_of(name)) && !matches_any(options_.bundle, name))
    return settle(State::driver);
  if (const Library* other = in_other_package(name)) return settle(State::found, other);

  search(folders, false, resolution);
  if (resolution.library == nullptr) {
    for (const Folder& folder : folders) resolution.searched.push_back(folder.path);
  } else if (resolution.library->home == Library::Home::system && is_excluded(resolution.library->name)) {
    settle(State::excluded);
  }
}

}  // namespace wheelyard::audit
