#include "audit/macos/loader.hpp"

#include <algorithm>
#include <utility>

namespace wheelyard::audit {
namespace {

// What follows a token such as "@rpath" in a name that starts with it.
std::optional<std::string> after_token(std::string_view token, const std::string& name) {
  if (name != token && !name.starts_with(std::string(token) + "/")) return std::nullopt;
  return name.substr(token.size());
}

// The result is relative if it is an installed path, and absolute if it is on the build machine.
std::optional<std::string> expand_dyld_path(const std::string& name, const Library& owner,
                                            const SearchOptions& options) {
  const std::optional<std::string>& executable_path = options.executable_path;
  if (name.starts_with('/')) return name;
  if (!name.starts_with('@') && options.current_folder) return posix::normal(*options.current_folder + "/" + name);
  auto rest = after_token("@executable_path", name);
  if (rest && !owner.binary->program)
    return executable_path ? std::optional(posix::normal(*executable_path + *rest)) : std::nullopt;
  if (!rest) rest = after_token("@loader_path", name);
  if (!rest || owner.place.empty()) return std::nullopt;
  const std::string folder = posix::folder_of(owner.place);
  return posix::normal((folder.empty() ? "." : folder) + *rest);
}

// Where an @rpath name leads through the owner's own LC_RPATH entries.
Strings rpath_candidates(const std::string& name, const Library& owner, const SearchOptions& options = {}) {
  Strings paths;
  const auto rest = after_token("@rpath", name);
  if (!rest) return paths;
  for (const std::string& entry : owner.binary->run_paths) {
    if (const auto folder = expand_dyld_path(entry, owner, options)) paths.push_back(posix::normal(*folder + *rest));
  }
  return paths;
}

// Where dyld would look if none of its variables were set. A library inherits the LC_RPATH of those that load it.
Strings dyld_candidates(const Graph& graph, const Need& need, const SearchOptions& options) {
  Strings paths;
  if (const auto path = expand_dyld_path(need.name, *need.requester, options)) paths.push_back(*path);
  for (const Library* owner = need.requester; owner != nullptr; owner = graph.parent(*owner)) {
    for (const std::string& path : rpath_candidates(need.name, *owner, options)) add_unique(paths, path);
  }
  return paths;
}

bool own_rpath_leads_to(const Library& owner, const Need& need) {
  return owner.binary != nullptr && contains(rpath_candidates(need.name, owner), need.library->place);
}

// The paths that a library may have within a searched folder: what follows @rpath, its framework, or its file name.
Strings paths_within_folder(const std::string& name) {
  Strings paths;
  if (const auto rest = after_token("@rpath", name)) paths.push_back(posix::normal("." + *rest));
  if (const size_t framework = name.rfind(".framework/"); framework != std::string::npos)
    add_unique(paths, name.substr(name.rfind('/', framework) + 1));
  add_unique(paths, posix::name_of(name));
  return paths;
}

}  // namespace

bool is_macos_system_path(std::string_view path) {
  const std::string folder = posix::normal(path) + "/";
  return folder.starts_with("/usr/lib/") || folder.starts_with("/System/");
}

bool is_macos_runtime_library(std::string_view file_name) {
  return contains(Strings{"libc++.1.dylib", "libc++abi.dylib", "libSystem.B.dylib", "libobjc.A.dylib"}, file_name);
}

bool may_be_macos_library(const std::string& needed) {
  // libiconv is not among them: GNU's, which has the same file name, exports other symbols.
  static const Strings names = {"libbz2.1.0.dylib", "libcurl.4.dylib", "libedit.3.dylib",   "libexpat.1.dylib",
                                "libexslt.0.dylib", "liblzma.5.dylib", "libresolv.9.dylib", "libsqlite3.0.dylib",
                                "libsqlite3.dylib", "libxml2.2.dylib", "libxslt.1.dylib",   "libz.1.dylib",
                                "libz.dylib",       "libbz2.dylib",    "libc++.dylib",      "libncurses.5.4.dylib"};
  const std::string file_name = posix::name_of(needed);
  return is_macos_runtime_library(file_name) || (needed == "@rpath/" + file_name && contains(names, file_name));
}

// A universal file may have slices, with needs of their own, that the wheel's tag does not promise.
Strings MacosLoader::needed_names(const Graph& /*graph*/, const Library& library) {
  return filtered(library.binary->needed, [&](const std::string& name) {
    return std::ranges::any_of(archs_, [&](const std::string& arch) {
      const binary::Binary* slice = library.binary->for_arch(arch);
      return slice != nullptr && contains(slice->needed, name);
    });
  });
}

bool MacosLoader::is_traced(const Library& library) const {
  return !options_.libraries_only || wheel::has_library_name(library.name, binary::Format::macho);
}

// Each library was traced once, with the search paths inherited from the first root that loads it. dyld is only sure to
// find a library that way if every root that gets there passes on such a path.
void MacosLoader::finish(Graph& graph) {
  for (Need& need : graph.needs()) {
    if (!need.via_inherited_path || !need.requester->in_wheel()) continue;
    const auto passes_on_path = [&](const Library* other) {
      return own_rpath_leads_to(*other, need) && contains(graph.closure(*other), need.requester);
    };
    need.found_by_loader = std::ranges::all_of(graph.roots(), [&](const Library* root) {
      const Libraries loaded = graph.closure(*root);
      return !contains(loaded, need.requester) || std::ranges::any_of(loaded, passes_on_path);
    });
  }
}

bool MacosLoader::pattern_matches(const std::string& pattern, const std::string& needed) const {
  return (!pattern.empty() && needed.find(pattern) != std::string::npos) || glob_match(pattern, needed) ||
         glob_match(pattern, posix::name_of(needed));
}

// A module runs in the user's interpreter, so it must not load a second one. A program may bring its own.
std::optional<Need::State> MacosLoader::unsafe_to_bundle(const Graph& graph, const Need& need) {
  const std::string file_name = file_name_of(need.name);
  if (machine_ == nullptr || !matches_any({"libpython[23].*dylib", "Python", "Python3", "PythonT"}, file_name))
    return std::nullopt;
  const Library* root = need.requester;
  while (graph.parent(*root) != nullptr) root = graph.parent(*root);
  if (!root->is_module() || nearest_installed(file_name, *need.requester)) return std::nullopt;
  return Need::State::python;
}

void MacosLoader::search(const Graph& graph, Need& need) {
  const std::string file_name = file_name_of(need.name);
  Strings machine_paths;
  bool in_system_folder = false;
  for (const std::string& path : dyld_candidates(graph, need, options_)) {
    if (is_macos_system_path(path)) {
      in_system_folder = in_system_folder || is_macos_runtime_library(file_name) || file_name.starts_with("libswift") ||
                         (may_be_macos_library(need.name) && (machine_ == nullptr || machine_paths.empty()));
    } else if (path.starts_with('/')) {
      machine_paths.push_back(path);
    } else if (const Library* library = installed().at(path); library != nullptr && is_usable(*library)) {
      need.library = library;
      need.via_inherited_path = need.name.starts_with("@rpath") && !own_rpath_leads_to(*need.requester, need);
      break;
    }
  }
  need.found_by_loader = need.library != nullptr || in_system_folder;
  if (!need.found_by_loader) need.library = nearest_installed(file_name, *need.requester);
  if (need.library != nullptr) {
    need.found_once_loaded = need.library->binary != nullptr && need.library->binary->soname == need.name;
  } else if (in_system_folder) {
    need.state = Need::State::system;
  } else if (!need.requester->in_provider()) {
    search_build_machine(need, std::move(machine_paths));
  }
}

// `paths` are those that the name itself leads to.
void MacosLoader::search_build_machine(Need& need, Strings paths) {
  const auto insert_folders = [&](Strings::iterator at, const Strings& folders) {
    for (const std::string& folder : folders) {
      for (const std::string& path : paths_within_folder(need.name))
        at = paths.insert(at, posix::join(folder, path)) + 1;
    }
  };
  insert_folders(need.name.starts_with("@") ? paths.end() : paths.begin(), options_.folders);
  insert_folders(paths.end(), options_.fallback_folders);
  const std::string file_name = file_name_of(need.name);
  if (need.requester->on_build_machine())
    paths.push_back(posix::join(posix::folder_of(need.requester->place), file_name));
  for (const std::string& path : paths) {
    need.library = on_build_machine(path);
    if (need.library != nullptr) return;
  }
  if (may_be_macos_library(need.name)) need.state = Need::State::system;
  for (const std::string& path : paths) add_unique(need.searched, posix::folder_of(path));
}

}  // namespace wheelyard::audit
