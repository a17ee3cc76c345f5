#include "audit/linux/ldso_loader.hpp"

#include <algorithm>
#include <utility>

#include "audit/linux/libc.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {

std::optional<TagPolicy> tag_policy_of(const wheel::Contents& contents) {
  const packaging::WheelName& name = contents.wheel->name();
  NamedPlatform platform = named_platform(name);
  for (const wheel::Member* member : binary_members(contents)) {
    const binary::Binary& binary = *member->binary;
    if (!binary.dynamic) continue;
    if (!platform.arch) platform.arch = binary.platform.arch;
    if (!platform.libc && binary.platform.arch == platform.arch) platform.libc = libc_of(binary, member->name());
  }
  if (!platform.arch) return std::nullopt;
  const Libc libc = platform.libc.value_or(Libc::glibc);
  PlatformTag strictest{.arch = *platform.arch};
  for (const std::string& text : name.platforms) {
    const auto tag = PlatformTag::parse(text);
    if (tag && tag->libc == libc && tag->arch == platform.arch && (!strictest.libc || tag->level < strictest.level))
      strictest = *tag;
  }
  const auto policy = policy_for_tag(strictest, libc);
  return policy ? std::optional(TagPolicy{libc, *platform.arch, *policy, strictest.libc.has_value()}) : std::nullopt;
}

LdsoLoader::LdsoLoader(const wheel::Contents& contents, const Packages& providers, TagPolicy policy, Strings provided,
                       unsigned threads)
    : Loader(binary_members(contents), providers, binary::Format::elf, Order::breadth_first),
      policy_(std::move(policy)),
      provided_(std::move(provided)),
      threads_(threads) {}

std::vector<Graph> LdsoLoader::trace_wheel() {
  const Libraries binaries = filtered(installed().in_wheel(), [&](const Library* library) {
    const auto libc = policy_.libc == Libc::android ? std::nullopt : libc_of(*library->binary, library->name);
    return library->binary->dynamic && library->binary->platform.arch == policy_.arch &&
           (!libc || libc == policy_.libc);
  });
  return trace_processes(binaries, &Library::is_entry_point, {}, true);
}

Strings LdsoLoader::needed_names(const Graph& graph, const Library& library) {
  Strings names = library.binary->needed;
  // Reading a large provider's library takes most of a check's time, so the likely ones are read together.
  Libraries likely;
  for (const std::string& name : names) {
    if (graph.find(library, name) != nullptr) continue;
    const std::vector<Candidate> candidates = candidates_for(graph, library, name);
    if (!candidates.empty()) likely.push_back(candidates.front().library);
  }
  installed().read_in_parallel(likely, threads_);
  // A library also loads without its filtees.
  for (const std::string& name : library.binary->filtees) {
    Need need{name, &library};
    locate(graph, need);
    if (need.state != Need::State::missing) names.push_back(name);
  }
  return names;
}

// The files that a name may stand for, best first.
std::vector<LdsoLoader::Candidate> LdsoLoader::candidates_for(const Graph& graph, const Library& requester,
                                                              const std::string& name) {
  std::vector<Candidate> found;
  const auto try_entry = [&](const std::string& entry, const Library& owner, const std::string& file_name) {
    const auto folder = owner.place.empty() ? std::nullopt : wheel::expand_origin(entry, owner.place);
    if (const Library* library = folder ? installed().at(posix::join(*folder, file_name)) : nullptr)
      found.push_back({library, true});
  };
  if (contains(name, '/')) {
    try_entry(name, requester, "");
    return found;
  }
  // Only the requester's own RUNPATH counts. Without one, its RPATH is followed by those of the binaries above it.
  const bool has_runpath = requester.binary->runpath.has_value();
  for (const Library* owner = &requester; owner != nullptr; owner = has_runpath ? nullptr : graph.parent(*owner)) {
    if (owner != &requester && owner->binary->runpath) continue;
    for (const std::string& entry : owner->binary->search_path()) try_entry(entry, *owner, name);
  }
  if (policy_.policy.allows_library(name)) return found;
  // A provider loads its libraries when it is imported, so its copy is likelier than the wheel's. Stubs come last.
  Libraries elsewhere = installed().named(name);
  std::ranges::stable_sort(
      elsewhere, {}, [](const Library* library) { return std::pair(library->in_wheel(), is_stub(library->name)); });
  for (const Library* library : elsewhere) found.push_back({library, false});
  return found;
}

// Once a library is loaded it also answers to its soname, whatever its file is called.
const Library* LdsoLoader::with_soname(const std::string& name) {
  Libraries similar = installed().with_name_prefix(name.substr(0, name.find(".so")) + ".so");
  std::ranges::sort(similar);
  for (const Library* library : similar) {
    if (installed().read(*library) != nullptr && library->binary->soname == name) return library;
  }
  return nullptr;
}

void LdsoLoader::locate(const Graph& graph, Need& need) {
  const auto found = [&](const Library* library, bool by_loader) {
    need.state = Need::State::found;
    need.library = library;
    need.found_by_loader = by_loader;
    need.found_once_loaded = true;
  };
  const auto is_provided = [&] { return matches_any(provided_, need.name) || is_driver(need.name); };
  for (const Library* loaded : graph.libraries()) {
    if (loaded->binary->soname == need.name) return found(loaded, true);
  }
  for (const auto& [library, on_search_path] : candidates_for(graph, *need.requester, need.name)) {
    const binary::Binary* binary = installed().read(*library);
    if (binary == nullptr || !need.requester->binary->platform.can_load(binary->platform)) continue;
    if (on_search_path || !library->in_wheel() || !is_provided()) return found(library, on_search_path);
  }
  if (policy_.policy.allows_library(need.name)) {
    need.state = Need::State::system;
    need.found_by_loader = true;
  } else if (is_libpython(need.name)) {
    need.state = Need::State::python;
  } else if (is_provided()) {
    need.state = Need::State::excluded;
  } else if (const Library* library = with_soname(need.name)) {
    found(library, false);
  }
}

}  // namespace wheelyard::audit
