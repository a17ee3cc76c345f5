#include "audit/windows/loader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/windows/system_dlls.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

Strings WindowsLoader::needed_names(const Graph& /*graph*/, const Library& library) {
  Strings names = library.binary->needed;
  // The C++ runtime only loads this one on Windows XP.
  if (to_lower(posix::name_of(library.name)).starts_with("msvcp140"))
    std::erase_if(names, [](const std::string& name) { return to_lower(name) == "concrt140.dll"; });
  return names;
}

bool WindowsLoader::is_traced(const Library& library) const {
  if (wheel::has_library_name(library.name, binary::Format::pe)) return options_.all_dlls;
  return options_.all_programs && library.binary->program;
}

// Each DLL of `include` becomes a root, unless the wheel has it already.
void WindowsLoader::finish(Graph& graph) {
  for (const std::string& name : options_.include) {
    const auto has_name = [&](const wheel::Member& member) {
      return to_lower(posix::name_of(member.name())) == to_lower(name);
    };
    if (std::ranges::any_of(contents_.members, has_name)) continue;
    const Library* library = find_in_folders(options_.folders, name, nullptr);
    if (library == nullptr) {
      const std::string searched = options_.folders.empty() ? "the search path" : join(options_.folders, ", ");
      throw SettingError(
          {Setting::include, fmt::format(" {}: no such DLL for {} is in {}", name, join(archs_, ", "), searched)},
          {"name its folder with ", Setting::dll_path});
    }
    graph.add_root(*library);
    load_breadth_first(graph, *library);
  }
}

bool WindowsLoader::pattern_matches(const std::string& pattern, const std::string& needed) const {
  return glob_match(to_lower(pattern), file_name_of(needed));
}

std::string WindowsLoader::file_name_of(const std::string& needed) const {
  return to_lower(dll_file_name(needed));
}

bool WindowsLoader::is_system_library(const std::string& needed) const {
  return windows_supplies(file_name_of(needed), contents_.wheel->name());
}

std::optional<Need::State> WindowsLoader::unsafe_to_bundle(const Graph& /*graph*/, const Need& need) {
  return is_windows_driver(file_name_of(need.name)) ? std::optional(Need::State::driver) : std::nullopt;
}

// A wheel may be for several architectures, each with DLLs of its own.
bool WindowsLoader::can_load(const Library& requester, const Library& library) const {
  return library.binary->platform.arch == requester.binary->platform.arch;
}

void WindowsLoader::search(const Graph& /*graph*/, Need& need) {
  const Library& requester = *need.requester;
  need.found_once_loaded = true;
  need.library = nearest_installed(file_name_of(need.name), requester);
  if (need.library != nullptr) {
    need.found_by_loader =
        to_lower(posix::folder_of(need.library->place)) == to_lower(posix::folder_of(requester.place));
  } else if (!requester.in_provider()) {
    Strings folders = options_.folders;
    if (requester.on_build_machine()) add_unique(folders, posix::folder_of(requester.name));
    need.library = find_in_folders(folders, need.name, &requester);
    if (need.library == nullptr) need.searched = folders;
  }
}

// The folders are listed, because the build machine's file system may tell upper case from lower.
const Library* WindowsLoader::find_in_folders(const Strings& folders, const std::string& needed,
                                              const Library* requester) {
  if (machine_ == nullptr) return nullptr;
  const FileSystem& files = machine_->files();
  const std::string wanted = file_name_of(needed);
  for (const std::string& folder : folders) {
    const auto [listing, is_new] = listings_.try_emplace(folder);
    if (is_new && files.is_folder(folder)) listing->second = files.list(*files.real_path(folder));
    for (const std::string& entry : listing->second) {
      if (entry.size() != wanted.size() || to_lower(entry) != wanted) continue;
      const Library* library = on_build_machine(posix::join(folder, entry));
      if (library != nullptr && (requester == nullptr || can_load(*requester, *library))) return library;
    }
  }
  return nullptr;
}

}  // namespace wheelyard::audit
