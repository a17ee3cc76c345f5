#include "audit/linux/auditwheel_loader.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "audit/linux/libc.hpp"
#include "audit/linux/shared_runtimes.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

// Where a search-path entry or a needed path leads. Nothing if that depends on the current folder.
std::optional<std::string> expand_entry(const std::string& entry, const Library& library) {
  if (entry.starts_with('/')) return posix::normal(entry);
  if (library.in_wheel()) return wheel::expand_origin(entry, library.place);
  const auto rest = wheel::after_origin(entry);
  return rest ? std::optional(posix::normal(posix::folder_of(library.name) + std::string(*rest))) : std::nullopt;
}

// How strongly the library's folder suggests that the requester was linked to it: 1 if it is beside the requester, and
// 2 for each trailing folder name that it shares with an entry of the requester's search path.
size_t folder_score(const Library& library, const Library& requester) {
  const Strings folders = split(posix::folder_of(library.place), '/');
  size_t best = posix::folder_of(library.place) == posix::folder_of(requester.place) ? 1 : 0;
  for (const std::string& entry : requester.binary->search_path()) {
    const Strings parts = split(posix::normal(entry), '/');
    const size_t shared =
        std::mismatch(parts.rbegin(), parts.rend(), folders.rbegin(), folders.rend()).first - parts.rbegin();
    best = std::max(best, 2 * shared);
  }
  return best;
}

}  // namespace

Strings search_folders(const Library& library) {
  Strings folders;
  for (const std::string& entry : library.binary->search_path()) {
    if (const auto folder = expand_entry(entry, library)) add_unique(folders, *folder);
  }
  return folders;
}

AuditwheelLoader::AuditwheelLoader(const Members& members, BuildMachine& machine, Libc libc,
                                   std::optional<Policy> policy, LinuxSearchOptions options)
    : Loader(members, options.providers, binary::Format::elf, Order::depth_first),
      machine_(machine),
      libc_(libc),
      policy_(std::move(policy)),
      options_(std::move(options)),
      system_folders_(system_library_folders(machine, libc)),
      wheel_binaries_by_place_(installed().in_wheel()) {
  std::ranges::stable_sort(wheel_binaries_by_place_, {}, &Library::place);
}

std::vector<Graph> AuditwheelLoader::trace_wheel() {
  Strings not_followed = options_.exclude;
  append(not_followed, options_.provided);
  const auto trace = [&] {
    return trace_processes(installed().in_wheel(), &Library::is_module, not_followed, options_.for_repair);
  };
  // Only the whole wheel's graphs tell which providers it links to.
  shared_runtimes_.clear();
  std::vector<Graph> graphs = trace();
  shared_runtimes_ = shared_runtimes(graphs, installed(), machine_, options_.bundle);
  if (shared_runtimes_.empty()) return graphs;
  return trace();
}

bool AuditwheelLoader::is_excluded(const std::string& name_or_path) {
  const Strings matched =
      filtered(options_.exclude, [&](const auto& pattern) { return glob_match(pattern, name_or_path); });
  matched_excludes_.insert(matched.begin(), matched.end());
  return !matched.empty() || is_provided(name_or_path);
}

// A driver must be the machine's own, so a provider's copy of one does not count.
bool AuditwheelLoader::is_provided(const std::string& name_or_path) {
  if (!matches_any(options_.provided, name_or_path)) return false;
  return contains(name_or_path, '/') || is_driver(name_or_path) || in_providers(name_or_path).empty();
}

std::vector<AuditwheelLoader::Folder> AuditwheelLoader::folders_for(const Library& root,
                                                                    const Library& requester) const {
  std::vector<Folder> folders;
  const auto add = [&](const Strings& paths, const std::string& origin) {
    for (const std::string& path : paths) {
      if (find_by(folders, &Folder::path, path) == nullptr) folders.push_back({path, origin});
    }
  };
  const auto add_search_path_of = [&](const Library& library) {
    add(search_folders(library),
        (library.binary->runpath ? "the RUNPATH of " : "the RPATH of ") + posix::name_of(library.name));
  };
  if (!root.binary->runpath) add_search_path_of(root);
  add_search_path_of(requester);
  add(machine_.options().library_path, "the library path");
  add_search_path_of(root);
  add(system_folders_, "the system's folders");
  if (root.binary->interpreter && root.binary->interpreter->starts_with('/')) {
    const std::string folder = posix::folder_of(*root.binary->interpreter);
    add({folder, "/usr" + folder}, "the loader's folder");
  }
  return folders;
}

void AuditwheelLoader::search(const std::vector<Folder>& folders, bool in_wheel_only, Need& need) {
  const bool avoids_stubs = options_.for_repair && !matches_any(options_.bundle, need.name);
  for (const Folder& folder : folders) {
    const std::string path = contains(need.name, '/') ? folder.path : posix::join(folder.path, need.name);
    const Library* library = installed().at(path);
    if (library == nullptr || !library->in_wheel())
      library = path.starts_with('/') && !in_wheel_only ? machine_.library_at(path) : nullptr;
    if (library == nullptr || !need.requester->binary->platform.can_load(library->binary->platform)) continue;
    // The first stub is kept in case no later folder has the real library.
    const bool stub = avoids_stubs && library->on_build_machine() && (is_stub(path) || is_stub(library->place));
    if (stub && need.library != nullptr) continue;
    need.state = stub ? Need::State::stub : Need::State::found;
    need.library = library;
    need.path = path;
    need.found_through = folder.origin;
    if (!stub) return;
  }
}

// It matches by file name or by soname, because a wheel cannot hold the link that usually gives a library that name.
const Library* AuditwheelLoader::shipped_off_search_path(const Need& need) const {
  const std::string name = posix::name_of(need.name);
  const Libraries candidates = filtered(wheel_binaries_by_place_, [&](const Library* library) {
    // A module is often named like the library that it wraps.
    const bool matches =
        library->binary->soname == name || (posix::name_of(library->place) == name && !library->is_module());
    return matches && library != need.requester && library->binary->dynamic && !is_stub(library->place);
  });
  if (candidates.empty()) return nullptr;

  // The candidates may be builds for different back ends. If two different files score the same, neither is taken.
  const auto score = [&](const Library* library) { return folder_score(*library, *need.requester); };
  const Library* best = std::ranges::max(candidates, {}, [&](const Library* library) {
    return std::pair(score(library), posix::name_of(library->place) == name);
  });
  const auto ties = [&](const Library* other) { return score(other) == score(best) && other->crc != best->crc; };
  return std::ranges::any_of(candidates, ties) ? nullptr : best;
}

Libraries AuditwheelLoader::in_providers(const std::string& needed) {
  const std::string name = posix::name_of(needed);
  const auto is_usable = [](const Library* library) {
    return library->in_provider() && !library->place.empty() && !is_stub(library->place);
  };
  if (Libraries named = filtered(installed().named(name), is_usable); !named.empty()) return named;
  // The file may have a longer version in its name than its soname has. It is read through `file`, so that
  // `library->binary` stays null and the search does not go on into the provider.
  return filtered(installed().with_name_prefix(name), [&](const Library* library) {
    const binary::Binary* binary = is_usable(library) ? library->file->binary() : nullptr;
    return binary != nullptr && binary->soname == name;
  });
}

// A provider may have a private copy of what another publishes, as Triton has of NVIDIA's libcupti.
const Library* AuditwheelLoader::best_copy(const Libraries& copies, const Need& need) {
  if (copies.size() == 1) return copies.front();
  // A process has only one copy, so the requester gets along best with the one that its other libraries load.
  Strings searched_by_others;
  for (const std::string& name : need.requester->binary->needed) {
    for (const Library* other : in_providers(name)) {
      const binary::Binary* binary = other->file->binary();
      if (binary == nullptr || !contains(binary->needed, need.name)) continue;
      for (const std::string& entry : binary->search_path()) {
        if (const auto folder = wheel::expand_origin(entry, other->place)) searched_by_others.push_back(*folder);
      }
    }
  }
  const Strings searched = search_folders(*need.requester);
  return std::ranges::max(copies, {}, [&](const Library* copy) {
    const std::string folder = posix::folder_of(copy->place);
    return std::tuple(contains(searched, folder), contains(searched_by_others, folder),
                      folder_score(*copy, *need.requester), -std::ranges::count(folder, '/'));
  });
}

void AuditwheelLoader::locate(const Graph& graph, Need& need) {
  using State = Need::State;
  const std::string& name = need.name;
  const auto decide = [&](State state, const Library* library = nullptr) {
    need.state = state;
    need.library = library;
  };
  if (is_excluded(name)) return decide(State::excluded);
  if (is_libpython(name)) return decide(libc_ == Libc::android ? State::system : State::python);
  if (policy_ && policy_->allows_library(name)) return decide(State::system);

  std::vector<Folder> folders;
  if (!contains(name, '/')) {
    folders = folders_for(graph.root(), *need.requester);
  } else if (const auto path = expand_entry(name, *need.requester)) {
    folders = {{*path, "its own path"}};
  }
  // A copy in the wheel or a provider is preferred to one on the build machine, whichever comes first on the path.
  if (options_.for_repair || !in_providers(name).empty()) {
    search(folders, true, need);
    if (need.state == State::found) return;
    if (const Library* shipped = options_.for_repair ? shipped_off_search_path(need) : nullptr)
      return decide(State::found, shipped);
  }
  if (options_.for_repair && is_driver(posix::name_of(name)) && !matches_any(options_.bundle, name))
    return decide(State::driver);
  if (const Libraries copies = in_providers(name); !copies.empty())
    return decide(State::found, best_copy(copies, need));
  if (const Library* runtime = value_or(shared_runtimes_, name)) return decide(State::found, runtime);

  search(folders, false, need);
  if (need.library == nullptr) {
    need.searched = mapped(folders, &Folder::path);
  } else if (need.library->on_build_machine() && is_excluded(need.library->name)) {
    decide(State::excluded);
  }
}

}  // namespace wheelyard::audit
