// Plans how a macOS wheel finds its libraries: they are bundled in one folder, as delocate does, and each binary names
// them relative to @loader_path.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "audit/macos/loader.hpp"
#include "audit/macos/minimum_version.hpp"
#include "audit/platform_tags.hpp"
#include "base/text/posix_path.hpp"
#include "repair/plan_steps.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

// The folder is in the package that is named like the project, or else in the first one. In a wheel without packages it
// is at the top level.
std::string dylibs_folder(const WholeWheelInput& input) {
  const std::string& project = input.contents.wheel->name().name;
  std::set<std::string> packages;
  for (const wheel::Member& member : input.contents.members) {
    const Strings parts = split(member.name(), '/');
    if (parts.size() == 2 && parts[1] == "__init__.py") packages.insert(parts[0]);
  }
  const std::string owner =
      packages.empty() ? project : (packages.contains(project) ? project : *packages.begin()) + "/";
  return libraries_folder(owner, input.options, ".dylibs");
}

void check_archs(const WholeWheelInput& input) {
  const MacosOptions& options = input.options.macos;
  Messages faults;
  for (const Library* library : input.graph.libraries()) {
    if (library->in_provider()) continue;
    for (const std::string& arch : options.require_archs) {
      if (library->binary->for_arch(arch) == nullptr)
        faults.push_back(
            {fmt::format("{} has no code for {}, which ", library->name, arch), Setting::require_archs, " asks for"});
    }
    for (const binary::Binary& slice : library->binary->per_arch()) {
      const std::string& arch = slice.platform.arch;
      if (!options.check_archs && !contains(input.archs, arch)) continue;
      for (const Need& need : input.graph.needs_of(*library)) {
        if (need.library == nullptr || !need.library->binary || need.library->binary->for_arch(arch) != nullptr ||
            !contains(slice.needed, need.name) || contains(slice.optional_needs, need.name)) {
          continue;
        }
        faults.emplace_back(
            fmt::format("{} has no code for {}, which {} needs", need.library->name, arch, library->name));
      }
    }
  }
  if (!faults.empty())
    throw SettingError(Message::lines(faults), "build each library for every architecture of the wheel");
}

void check_deployment_target(const WholeWheelInput& input, Plan& plan) {
  using audit::macos_version_text;
  const std::optional<uint32_t> target = input.options.macos.target;
  audit::MinimumMacos newest;
  Strings faults;
  for (const Library* library : input.graph.libraries()) {
    if (library->in_provider()) continue;
    audit::MinimumMacos own;
    own.add(library->name, *library->binary, input.archs);
    newest.add(library->name, *library->binary, input.archs);
    if (!target || own.version <= *target) continue;
    faults.push_back(fmt::format("{} needs macOS {}, but the target (MACOSX_DEPLOYMENT_TARGET) is {}", library->name,
                                 macos_version_text(own.version), macos_version_text(*target)));
  }
  if (!faults.empty()) {
    throw Error(join(faults, "\n"),
                "build each for the target, or set MACOSX_DEPLOYMENT_TARGET=" + macos_version_text(newest.version));
  }
  if (newest.version >> 8 != newest.tag_version() >> 8) {
    plan.warnings.push_back(fmt::format("{} needs macOS {}, but a tag can only say {}", newest.file,
                                        macos_version_text(newest.version), macos_version_text(newest.tag_version())));
  }
}

class MacosPlanner {
 public:
  MacosPlanner(const WholeWheelInput& input, Grafts grafts, Plan& plan)
      : input_(input), grafts_(std::move(grafts)), plan_(plan) {}

  void run() {
    const std::string folder = dylibs_folder(input_);
    for (auto& [library, graft] : grafts_) {
      graft.member = posix::join(folder, posix::name_of(library->place));
      new_members_[library] = graft.member;
    }
    // The path from the folder of commands to site-packages depends on the Python, so a program that needs it moves
    // there.
    for (const Library* library : input_.graph.libraries()) {
      const auto needs_new_path = [](const Need& need) { return need.library != nullptr && !need.found_by_loader; };
      if (library->in_wheel() && wheel::is_script(library->name) && library->binary->program &&
          std::ranges::any_of(input_.graph.needs_of(*library), needs_new_path)) {
        new_members_[library] = moved_member(*input_.contents.wheel, *library);
      }
    }
    for (const Library* library : input_.graph.libraries()) {
      if (!library->in_provider()) plan_binary(*library);
    }
  }

 private:
  std::string place_of(const Library& library) const {
    return new_members_.contains(&library) ? wheel::installed_path(new_members_.at(&library)) : library.place;
  }

  std::string loader_path_to(const Library& from, const Library& to) const {
    const std::string relative = posix::relative(posix::folder_of(place_of(to)), posix::folder_of(place_of(from)));
    if (relative.find(wheel::python_placeholder) != std::string::npos) {
      throw Error(fmt::format("{} needs {}, but the way between their folders depends on the version of Python",
                              from.name, to.name),
                  "install it inside a package, not through the wheel's .data folder");
    }
    return posix::join("@loader_path", relative);
  }

  bool keeps_search_entry(const Library& library, const std::string& entry) const {
    if (input_.options.macos.keep_search_paths) return true;
    if (entry.starts_with('/')) return audit::is_macos_system_path(entry);
    return !new_members_.contains(&library) &&
           (entry.starts_with("@loader_path") || entry.starts_with("@executable_path"));
  }

  // A binary that moves loses its relative search paths, and so do the libraries that inherited them.
  bool is_still_found(const Library& library, const Need& need) const {
    const auto is_moved_program = [](const auto& item) { return item.first->in_wheel(); };
    return need.found_by_loader && !new_members_.contains(&library) &&
           !(need.via_inherited_path && std::ranges::any_of(new_members_, is_moved_program));
  }

  std::string system_library_for(const std::string& needed) {
    std::string path = "/usr/lib/" + posix::name_of(needed);
    if (!audit::is_macos_runtime_library(posix::name_of(needed))) {
      add_once(plan_.warnings, {needed + " is not found, so macOS's " + path + " is used, which may be older",
                                "; to bundle your own, name its folder with ", Setting::dylib_path});
    }
    return path;
  }

  BinaryEdit edit_of(const Library& library) {
    BinaryEdit edit{library.name};
    Strings paths;
    for (const std::string& entry : library.binary->run_paths)
      add_unique(keeps_search_entry(library, entry) ? paths : edit.removed_entries, entry);
    for (const Need& need : input_.graph.needs_of(library)) {
      std::string name = need.name;
      if (need.state == Need::State::system) {
        // A bundled library no longer inherits the search path that led it there.
        const bool reached = need.found_by_loader && (need.name.starts_with('/') || !new_members_.contains(&library));
        if (!reached && audit::may_be_macos_library(name)) name = system_library_for(name);
      } else if (need.library == nullptr || is_still_found(library, need)) {
        continue;
      } else if (need.library->in_provider() && name == "@rpath/" + posix::name_of(need.library->place)) {
        // Under this name it is also found once it is loaded, wherever that package is installed.
        add_unique(paths, loader_path_to(library, *need.library));
      } else {
        name = posix::join(loader_path_to(library, *need.library), posix::name_of(place_of(*need.library)));
      }
      if (name != need.name) edit.changes.renamed_needs[need.name] = name;
    }
    // Current versions of macOS refuse a binary that lists a search path twice.
    const auto repeats = [](const binary::Binary& slice) {
      return std::set(slice.run_paths.begin(), slice.run_paths.end()).size() < slice.run_paths.size();
    };
    if (paths != library.binary->run_paths || std::ranges::any_of(library.binary->per_arch(), repeats))
      edit.changes.search_path = paths;
    // The signatures of the build machine's libraries have not been verified, so that is left to the editor.
    edit.changes.mend_signature =
        library.on_build_machine() || std::ranges::any_of(input_.archs, [&](const std::string& arch) {
          const binary::Binary* slice = library.binary->for_arch(arch);
          return slice != nullptr && !slice->terms.signature_fault.empty();
        });
    const auto is_new = [&](const std::string& entry) { return !contains(library.binary->run_paths, entry); };
    edit.relinked = !edit.changes.renamed_needs.empty() || std::ranges::any_of(paths, is_new);
    return edit;
  }

  void plan_binary(const Library& library) {
    BinaryEdit edit = edit_of(library);
    if (library.on_build_machine()) {
      Graft& graft = grafts_.at(&library);
      graft.changes = std::move(edit.changes);
      // As in delocate, the install name is a path that does not exist, so that dyld never confuses it with another
      // library.
      if (library.binary->soname) graft.changes.soname = "/DLC/" + graft.member;
      add_graft(input_.contents, graft, plan_);
    } else if (!edit.changes.empty() || new_members_.contains(&library)) {
      if (new_members_.contains(&library)) edit.moved_to = new_members_.at(&library);
      plan_.edits.push_back(std::move(edit));
    }
  }

  const WholeWheelInput& input_;
  Grafts grafts_;
  Plan& plan_;
  std::map<const Library*, std::string> new_members_;  // of the binaries that are bundled or moved
};

}  // namespace

void plan_macos_links(const WholeWheelInput& input, Grafts grafts, Plan& plan) {
  if (input.options.strip) {
    throw SettingError::bad_usage(
        "macOS binaries cannot be stripped during a repair",
        {"leave out ", Setting::strip, ", and link with -Wl,-x or run `strip -x` in the build"});
  }
  check_archs(input);
  check_deployment_target(input, plan);
  MacosPlanner(input, std::move(grafts), plan).run();
}

}  // namespace wheelyard::repair
