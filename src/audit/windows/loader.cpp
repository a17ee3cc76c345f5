#include "audit/windows/loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <unordered_map>
#include <vector>

#include "audit/data/windows-dlls.txt.hpp"
#include "audit/platform_tags.hpp"
#include "audit/table.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {
namespace {

const std::vector<Strings>& dll_rows() {
  static const std::vector<Strings> rows = table_rows(data::windows_dlls_txt);
  return rows;
}

// The file that Windows looks for: a name without an extension gets ".dll".
std::string dll_file_name(const std::string& needed) {
  return contains(needed, '.') ? needed : needed + ".dll";
}

// By file name, the architectures on which a DLL is part of Windows, separated by commas.
std::unordered_map<std::string, std::string> read_system_dlls() {
  std::unordered_map<std::string, std::string> archs;
  for (const Strings& row : dll_rows()) {
    for (size_t i = 2; row[0] == "system" && i < row.size(); ++i) archs[dll_file_name(row[i])] = row[1];
  }
  return archs;
}

bool python_ships(const std::string& file_name, const packaging::Tag& tag, const std::string& arch) {
  // A wheel for any Python 3 is taken to be for those that are still maintained.
  const std::string oldest = tag.python.starts_with("cp") ? tag.python : "cp310";
  const std::string abi = tag.abi == "none" || tag.abi.starts_with("abi3") ? oldest : tag.abi;
  return std::ranges::any_of(dll_rows(), [&](const Strings& row) {
    return row[0] == "python" && contains(std::span(row).subspan(2), file_name) && glob_match(row[1], abi + "-" + arch);
  });
}

}  // namespace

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
    load(graph, *library);
  }
}

bool WindowsLoader::pattern_matches(const std::string& pattern, const std::string& needed) const {
  return glob_match(to_lower(pattern), file_name_of(needed));
}

std::string WindowsLoader::file_name_of(const std::string& needed) const {
  return to_lower(dll_file_name(needed));
}

bool WindowsLoader::is_system_library(const std::string& needed) const {
  static const Strings always = table_words(dll_rows(), "always");
  static const auto system_dlls = read_system_dlls();
  const std::string name = file_name_of(needed);
  if (matches_any(always, name)) return true;
  const Strings archs = split(value_or(system_dlls, name), ',');
  return std::ranges::all_of(contents_.wheel->name().tags(), [&](const packaging::Tag& tag) {
    const std::string arch = join(archs_of(tag.platform), "");
    return contains(archs, arch) || python_ships(name, tag, arch);
  });
}

std::optional<Need::State> WindowsLoader::unsafe_to_bundle(const Graph& /*graph*/, const Need& need) {
  static const Strings drivers = table_words(dll_rows(), "driver");
  return matches_any(drivers, file_name_of(need.name)) ? std::optional(Need::State::driver) : std::nullopt;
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
  static const Strings replaceable = table_words(dll_rows(), "unless");
  if (need.library == nullptr && contains(replaceable, file_name_of(need.name))) {
    need.state = Need::State::system;
    need.found_by_loader = true;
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
