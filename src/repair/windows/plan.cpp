// Plans how a Windows wheel finds its DLLs. A PE file has no search path: Python looks beside the module that it
// imports, and in the folders given to os.add_dll_directory. So the package around a module gains code that names the
// folders, and a binary with no package around it gets its DLLs beside it.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "audit/windows/msvc_runtime.hpp"
#include "base/io/hash.hpp"
#include "base/text/posix_path.hpp"
#include "repair/plan_steps.hpp"
#include "repair/windows/dll_search_code.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

constexpr size_t dll_hash_length = 32;

std::set<const Library*> dlls_that_keep_their_names(const WholeWheelInput& input, Messages& warnings) {
  const WindowsOptions& options = input.options.windows;
  std::set<const Library*> kept(input.graph.roots().begin(), input.graph.roots().end());
  std::set<std::string> used = {"*"};
  for (const Library* library : input.graph.libraries()) {
    for (const std::string& pattern : options.no_mangle) {
      if (!library->on_build_machine() || !glob_match(to_lower(pattern), to_lower(posix::name_of(library->name))))
        continue;
      kept.insert(library);
      used.insert(pattern);
    }
    const bool stays_unedited =
        options.keep_existing_needs && library->in_wheel() && !library->binary->program && !library->is_module();
    // A DLL that exports are forwarded to cannot be renamed: each such export holds its name, in a table that cannot
    // grow.
    for (const Need& need : input.graph.needs_of(*library)) {
      const auto is_this = [&](const std::string& name) { return to_lower(name) == to_lower(need.name); };
      if (stays_unedited || std::ranges::any_of(library->binary->reexported, is_this)) kept.insert(need.library);
    }
  }
  for (const std::string& pattern : options.no_mangle) {
    if (!used.contains(pattern)) warnings.push_back({Setting::no_mangle, " " + pattern + " matched no bundled DLL"});
  }
  return kept;
}

// The folder in which a library is installed, relative to site-packages. On Windows that is Lib/site-packages.
std::string site_folder_of(const Library& library) {
  if (const auto inside = wheel::within_site(library.place)) return posix::folder_of(*inside);
  if (wheel::is_script(library.name)) return "../../Scripts";
  const bool from_record = library.package != nullptr && !library.package->wheel_name;
  const std::string folder = posix::folder_of(library.place);
  return from_record ? posix::relative(folder, wheel::site_packages) : posix::join("../..", folder);
}

// What the code that is added to one Python file must do. Paths are relative to site-packages.
struct DllSearch {
  Strings folders;
  Strings preloaded;
  bool for_new_dlls = false;

  void add(const DllSearch& more) {
    for (const std::string& folder : more.folders) add_unique(folders, folder);
    for (const std::string& path : more.preloaded) add_unique(preloaded, path);
    for_new_dlls = for_new_dlls || more.for_new_dlls;
  }
};

class WindowsPlanner {
 public:
  WindowsPlanner(const WholeWheelInput& input, Grafts grafts, Plan& plan)
      : input_(input),
        options_(input.options.windows),
        grafts_(std::move(grafts)),
        plan_(plan),
        unrenamed_(dlls_that_keep_their_names(input, plan.warnings)) {}

  void run() {
    name_dlls();
    find_python_files();
    choose_folder();
    for (const Library* library : input_.graph.libraries()) {
      if (library->on_build_machine()) grafts_.at(library).changes = changes_for(*library);
      if (!library->in_wheel()) continue;
      if (binary::Changes changes = changes_for(*library); !changes.empty())
        plan_.edits.push_back({.member = library->name, .changes = std::move(changes), .relinked = true});
    }
    for (const Library* root : input_.graph.roots()) place_dlls_of(*root);
    for (const auto& [member, search] : searches_) add_python_edit(member, search);
  }

 private:
  const wheel::Wheel& input_wheel() const { return *input_.contents.wheel; }
  static bool is_module(const Library& library) { return library.in_wheel() && library.is_module(); }

  // A process holds one DLL of each name, so a bundled DLL's name gains a hash: that of its content and of the hashes
  // of the renamed DLLs that it imports. The scheme is delvewheel's, so that a DLL which both tools bundle is loaded
  // once.
  void name_dlls() {
    for (const Library* library : input_.graph.libraries()) {
      if (!library->on_build_machine()) continue;
      std::string& name = names_[library] = posix::name_of(library->name);
      if (!unrenamed_.contains(library)) name.insert(std::min(name.rfind('.'), name.size()), "-" + hash_of(*library));
    }
  }

  // In a cycle of imports, the DLL that is reached again counts with the hash of its content alone.
  std::string hash_of(const Library& library) {
    const auto [known, is_new] = hashes_.try_emplace(&library, grafts_.at(&library).sha256.substr(0, dll_hash_length));
    if (!is_new) return known->second;
    std::string prefix;
    for (const Need& need : input_.graph.needs_of(library)) {
      if (grafts_.contains(need.library) && !unrenamed_.contains(need.library)) prefix += hash_of(*need.library) + '\0';
    }
    if (prefix.empty()) return known->second;
    Hasher hasher;
    hasher.update(prefix);
    for_each_piece(*input_.files.open(library.place), [&](std::string_view piece) { hasher.update(piece); });
    return known->second = to_hex(hasher.finish()).substr(0, dll_hash_length);
  }

  void find_python_files() {
    std::set<std::string> folders;
    Strings compiled;
    for (const wheel::Member& member : input_.contents.members) {
      const auto path = wheel::within_site(wheel::installed_path(member.name()));
      if (!path) continue;
      const std::string name = to_lower(posix::name_of(*path));
      if (options_.custom_patch && name.ends_with(".py") && has_patch_mark(*input_wheel().read(member.name())))
        marked_files_.push_back(member.name());
      if (name == "__init__.py") packages_[posix::folder_of(*path)] = member.name();
      if (glob_match("__init__.*pyd", name)) compiled.push_back(posix::folder_of(*path));
      for (std::string up = posix::folder_of(*path); folders.insert(up).second;) up = posix::folder_of(up);
    }
    // Python prefers a compiled __init__ to the source beside it.
    for (const std::string& folder : compiled) packages_.erase(folder);
    packages_.erase("");
    for (const std::string& dotted : options_.namespace_packages) {
      const std::string folder = replace_all(dotted, ".", "/");
      if (!folders.contains(folder))
        plan_.warnings.push_back({Setting::namespace_package, " " + dotted + " is not in the wheel"});
      for (std::string up = posix::normal("./" + folder); !up.empty(); up = posix::folder_of(up)) packages_.erase(up);
    }
  }

  // A top-level module needs its DLLs beside it. The other modules can use those too, so there is only one copy.
  void choose_folder() {
    const auto is_top_level = [&](const Library* root) {
      return is_module(*root) && site_folder_of(*root).empty() &&
             std::ranges::any_of(input_.graph.closure(*root), &Library::on_build_machine);
    };
    const bool top_level = std::ranges::any_of(input_.graph.roots(), is_top_level);
    member_folder_ = top_level ? input_wheel().data_folder() + "/platlib"
                               : libraries_folder(input_wheel().name().name, input_.options, ".libs");
    site_folder_ = top_level ? "" : member_folder_;
  }

  binary::Changes changes_for(const Library& library) const {
    binary::Changes changes;
    // A bundled DLL may also need one that is beside python.exe or is excluded, and so is not in System32.
    changes.widen_search =
        library.binary->confined_search && library.on_build_machine() && !library.binary->terms.demands_signature;
    for (const Need& need : input_.graph.needs_of(library)) {
      if (need.library == nullptr) continue;
      if (library.binary->confined_search &&
          (library.on_build_machine() || need.library->on_build_machine() || is_module(library)))
        changes.widen_search = true;
      if (need.library->on_build_machine() && names_.at(need.library) != posix::name_of(need.library->name))
        changes.renamed_needs[need.name] = names_.at(need.library);
    }
    return changes;
  }

  void bundle(const Library& library, const std::string& folder) {
    Graft graft = grafts_.at(&library);
    graft.member = posix::join(folder, names_.at(&library));
    add_graft(input_.contents, graft, plan_);
    if (options_.include_symbols) bundle_companion(graft, ".pdb");
    if (options_.include_imports) bundle_companion(graft, ".lib");
  }

  // A companion keeps its name, because the DLL's debug data refers to it by that name.
  void bundle_companion(const Graft& dll, const std::string& suffix) {
    const std::string name = posix::name_of(dll.found_at);
    const std::string wanted = to_lower(name.substr(0, name.rfind('.'))) + suffix;
    const std::string folder = *input_.files.real_path(posix::folder_of(dll.found_at));
    for (const std::string& entry : input_.files.list(folder)) {
      const std::string path = posix::join(folder, entry);
      const auto real = to_lower(entry) == wanted ? input_.files.real_path(path) : std::nullopt;
      if (!real) continue;
      Graft graft{entry, dll.chain, path, *real, *real, to_hex(sha256(*input_.files.open(*real)))};
      graft.member = posix::join(posix::folder_of(dll.member), entry);
      graft.is_companion = true;
      add_graft(input_.contents, std::move(graft), plan_);
    }
  }

  // The __init__.py that runs first when something in this folder is imported.
  std::optional<std::string> outermost_package(const std::string& folder) const {
    std::optional<std::string> member;
    for (std::string up = folder; !up.empty(); up = posix::folder_of(up)) {
      if (packages_.contains(up)) member = packages_.at(up);
    }
    return member;
  }

  // The Python files that run before the binary is loaded. A DLL outside every package may be opened from any.
  Strings python_files_run_before(const Library& root) const {
    if (root.binary->program) return {};
    if (options_.custom_patch) return marked_files_;
    if (const auto member = root.in_wheel() ? outermost_package(site_folder_of(root)) : std::nullopt) return {*member};
    if (is_module(root)) return {};
    Strings members;
    for (const auto& [folder, member] : packages_) add_unique(members, *outermost_package(folder));
    return members;
  }

  // `dlls_beside`: the bundled DLLs go into the folder of the root itself.
  DllSearch search_for(const Library& root, bool dlls_beside) const {
    DllSearch search;
    const std::string root_folder = root.in_wheel() ? site_folder_of(root) : "";
    for (const Library* library : input_.graph.closure(root)) {
      const std::string folder = !library->on_build_machine() ? site_folder_of(*library)
                                 : dlls_beside                ? root_folder
                                                              : site_folder_;
      search.for_new_dlls = search.for_new_dlls || library->on_build_machine();
      if (root.on_build_machine() || to_lower(folder) != to_lower(root_folder)) add_unique(search.folders, folder);
      for (const Need& need : input_.graph.needs_of(*library)) {
        // Only delay-loaded DLLs must be preloaded, and a provider does that for its own.
        if (need.library == nullptr || library->in_provider() ||
            !contains(library->binary->optional_needs, need.name) || contains(library->binary->reexported, need.name)) {
          continue;
        }
        add_unique(search.preloaded,
                   need.library->on_build_machine()
                       ? posix::join(site_folder_, names_.at(need.library))
                       : posix::join(site_folder_of(*need.library), posix::name_of(need.library->name)));
      }
    }
    return search;
  }

  // Bundles the DLLs that a root loads, and arranges for Windows to find them.
  void place_dlls_of(const Library& root) {
    const Strings members = python_files_run_before(root);
    const bool at_top = site_folder_.empty() && root.in_wheel() && site_folder_of(root).empty();
    const bool dlls_beside = members.empty() && root.in_wheel() && !at_top;
    const DllSearch search = search_for(root, dlls_beside);
    if (options_.custom_patch && marked_files_.empty() && (search.for_new_dlls || !search.folders.empty())) {
      throw SettingError({Setting::custom_patch, " found no line '# delvewheel: patch' in a Python file of the wheel"},
                         "put it, unindented, before the first import of a compiled module");
    }
    for (const Library* library : input_.graph.closure(root)) {
      if (library->on_build_machine()) bundle(*library, dlls_beside ? posix::folder_of(root.name) : member_folder_);
    }
    for (const std::string& member : members) searches_[member].add(search);
    if (!members.empty()) return;
    if (!search.folders.empty()) {
      plan_.warnings.push_back(fmt::format(
          "{} needs DLLs in {}, and no __init__.py runs before it; it works only once Windows is told of that folder",
          root.name, join(search.folders, ", ")));
    }
    if (!search.preloaded.empty() && !root.binary->program) {
      plan_.warnings.push_back(fmt::format("{} delay-loads {}, and no __init__.py runs before it to load that",
                                           root.name, posix::name_of(search.preloaded.front())));
    }
  }

  void add_python_edit(const std::string& member, const DllSearch& search) {
    const std::string source = *input_wheel().read(member);
    const std::string base = posix::folder_of(*wheel::within_site(wheel::installed_path(member)));
    PythonEdit edit{member};
    for (const std::string& folder : search.folders) {
      const std::string relative = posix::relative(folder, base);
      edit.folders.push_back(relative.empty() ? "." : relative);
    }
    for (const std::string& path : search.preloaded) edit.preloaded.push_back(posix::relative(path, base));
    if (edit.folders.empty() && edit.preloaded.empty()) return;
    if (!search.for_new_dlls && finds_dlls_already(source, edit)) return;
    edit.text = with_dll_search_code(source, edit, options_.custom_patch);
    plan_.python_edits.push_back(std::move(edit));
  }

  const WholeWheelInput& input_;
  const WindowsOptions& options_;
  Grafts grafts_;
  Plan& plan_;
  std::set<const Library*> unrenamed_;
  std::map<const Library*, std::string> hashes_;  // that go into the names
  std::map<const Library*, std::string> names_;   // of the bundled DLLs
  std::string member_folder_;                     // of the bundled DLLs
  std::string site_folder_;                       // the same folder, relative to site-packages
  std::map<std::string, std::string> packages_;   // folder to its __init__.py
  Strings marked_files_;                          // the Python files that have a mark for the code
  std::map<std::string, DllSearch> searches_;     // by Python file
};

}  // namespace

void plan_windows_links(const WholeWheelInput& input, Grafts grafts, Plan& plan) {
  append(plan.warnings, audit::msvc_runtime_warnings(input.graph));
  WindowsPlanner(input, std::move(grafts), plan).run();
}

}  // namespace wheelyard::repair
