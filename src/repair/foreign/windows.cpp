// A PE file has no search path. Python looks beside the module that it imports, and in the folders given to
// os.add_dll_directory. So the package around a module gains code that names the folders, and a binary that has no
// package around it gets its DLLs beside it.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "audit/foreign/tags.hpp"
#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/text/posix_path.hpp"
#include "repair/foreign/dll_names.hpp"
#include "repair/foreign/loader_code.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair::foreign {
namespace {

// As seen from site-packages, which on Windows is two folders below the environment's root.
std::string site_folder_of(const Node& node) {
  if (const auto inside = wheel::within_site(node.place)) return posix::folder_of(*inside);
  if (wheel::is_script(node.name)) return "../../Scripts";
  const bool from_record = node.package != nullptr && !node.package->wheel_name;
  const std::string folder = posix::folder_of(node.place);
  return from_record ? posix::relative(folder, wheel::site_packages) : posix::join("../..", folder);
}

// What the code in one Python file must do. Paths are as seen from site-packages.
struct Wishes {
  Strings folders;
  Strings preloaded;
  bool for_new_dlls = false;

  void add(const Wishes& more) {
    for (const std::string& folder : more.folders) add_unique(folders, folder);
    for (const std::string& path : more.preloaded) add_unique(preloaded, path);
    for_new_dlls = for_new_dlls || more.for_new_dlls;
  }
};

class WindowsPlanner {
 public:
  WindowsPlanner(const Job& job, Grafts grafts, Plan& plan)
      : job_(job),
        options_(job.options.windows),
        grafts_(std::move(grafts)),
        plan_(plan),
        names_(name_dlls(job, grafts_, plan.warnings)) {}

  void run() {
    find_python_files();
    choose_folder();
    for (const Node& node : job_.graph.nodes) {
      if (node.is_bundled()) grafts_.at(&node).changes = changes_for(node);
      if (!node.in_wheel()) continue;
      if (binary::Changes changes = changes_for(node); !changes.empty())
        plan_.edits.push_back({.member = node.name, .changes = std::move(changes), .relinked = true});
    }
    for (const Node* root : job_.graph.roots) serve(*root);
    for (const auto& [member, wishes] : wishes_) add_loader(member, wishes);
  }

 private:
  const wheel::Wheel& input() const { return *job_.contents.wheel; }
  static bool is_module(const Node& node) {
    return node.in_wheel() && audit::foreign::is_module(node.name, *node.binary);
  }

  void find_python_files() {
    std::set<std::string> folders;
    Strings compiled;
    for (const wheel::Member& member : job_.contents.members) {
      const auto path = wheel::within_site(wheel::installed_path(member.name()));
      if (!path) continue;
      const std::string name = to_lower(posix::name_of(*path));
      if (options_.custom_patch && name.ends_with(".py") && has_patch_mark(*input().read(member.name())))
        marked_.push_back(member.name());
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

  // Beside a top-level module the DLLs serve every other module too, so one copy is enough.
  void choose_folder() {
    const auto is_top_level = [](const Node* root) {
      return is_module(*root) && site_folder_of(*root).empty() &&
             std::ranges::any_of(root->closure(), &Node::is_bundled);
    };
    const bool top_level = std::ranges::any_of(job_.graph.roots, is_top_level);
    member_folder_ =
        top_level ? input().data_folder() + "/platlib" : with_lib_sdir(input().name().name, job_.options, ".libs");
    site_folder_ = top_level ? "" : member_folder_;
  }

  binary::Changes changes_for(const Node& node) const {
    binary::Changes changes;
    for (const Need& need : node.needs) {
      if (need.node == nullptr) continue;
      if (node.binary->confined_search && (node.is_bundled() || need.node->is_bundled() || is_module(node)))
        changes.widen_search = true;
      if (need.node->is_bundled() && names_.at(need.node) != posix::name_of(need.node->name))
        changes.renamed_needs[need.name] = names_.at(need.node);
    }
    return changes;
  }

  void bundle(const Node& node, const std::string& folder) {
    Graft graft = grafts_.at(&node);
    graft.member = posix::join(folder, names_.at(&node));
    add_graft(job_, graft, plan_);
    if (options_.include_symbols) bundle_companion(graft, ".pdb");
    if (options_.include_imports) bundle_companion(graft, ".lib");
  }

  // It keeps its name, which the DLL's debug data holds.
  void bundle_companion(const Graft& dll, const std::string& suffix) {
    const std::string name = posix::name_of(dll.found_at);
    const std::string wanted = to_lower(name.substr(0, name.rfind('.'))) + suffix;
    const std::string folder = *job_.files.real_path(posix::folder_of(dll.found_at));
    for (const std::string& entry : job_.files.list(folder)) {
      const std::string path = posix::join(folder, entry);
      const auto real = to_lower(entry) == wanted ? job_.files.real_path(path) : std::nullopt;
      if (!real) continue;
      add_graft(job_,
                {entry,
                 dll.chain,
                 path,
                 *real,
                 *real,
                 to_hex(sha256(*job_.files.open(*real))),
                 posix::join(posix::folder_of(dll.member), entry),
                 {},
                 true},
                plan_);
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
  Strings files_before(const Node& root) const {
    if (root.binary->program) return {};
    if (options_.custom_patch) return marked_;
    if (const auto member = root.in_wheel() ? outermost_package(site_folder_of(root)) : std::nullopt) return {*member};
    Strings members;
    for (const auto& [folder, member] : packages_) {
      if (!is_module(root)) add_unique(members, *outermost_package(folder));
    }
    return members;
  }

  Wishes wishes_of(const Node& root, bool dlls_beside) const {
    Wishes wishes;
    const std::string own = root.in_wheel() ? site_folder_of(root) : "";
    for (const Node* node : root.closure()) {
      const std::string folder = !node->is_bundled() ? site_folder_of(*node) : dlls_beside ? own : site_folder_;
      wishes.for_new_dlls = wishes.for_new_dlls || node->is_bundled();
      if (root.is_bundled() || to_lower(folder) != to_lower(own)) add_unique(wishes.folders, folder);
      for (const Need& need : node->needs) {
        // Another package sees to what its own DLLs delay-load.
        if (need.node == nullptr || node->package != nullptr || !contains(node->binary->optional_needs, need.name) ||
            contains(node->binary->reexported, need.name)) {
          continue;
        }
        add_unique(wishes.preloaded, need.node->is_bundled()
                                         ? posix::join(site_folder_, names_.at(need.node))
                                         : posix::join(site_folder_of(*need.node), posix::name_of(need.node->name)));
      }
    }
    return wishes;
  }

  void serve(const Node& root) {
    const Strings members = files_before(root);
    const bool at_top = site_folder_.empty() && root.in_wheel() && site_folder_of(root).empty();
    const bool dlls_beside = members.empty() && root.in_wheel() && !at_top;
    const Wishes wishes = wishes_of(root, dlls_beside);
    if (options_.custom_patch && marked_.empty() && (wishes.for_new_dlls || !wishes.folders.empty())) {
      throw SettingError({Setting::custom_patch, " found no line '# delvewheel: patch' in a Python file of the wheel"},
                         "put it, unindented, before the first import of a compiled module");
    }
    for (const Node* node : root.closure()) {
      if (node->is_bundled()) bundle(*node, dlls_beside ? posix::folder_of(root.name) : member_folder_);
    }
    for (const std::string& member : members) wishes_[member].add(wishes);
    if (!members.empty()) return;
    if (!wishes.folders.empty()) {
      plan_.warnings.push_back(fmt::format(
          "{} needs DLLs in {}, and no __init__.py runs before it; it works only once Windows is told of that folder",
          root.name, join(wishes.folders, ", ")));
    }
    if (!wishes.preloaded.empty() && !root.binary->program) {
      plan_.warnings.push_back(fmt::format("{} delay-loads {}, and no __init__.py runs before it to load that",
                                           root.name, posix::name_of(wishes.preloaded.front())));
    }
  }

  void add_loader(const std::string& member, const Wishes& wishes) {
    const std::string source = *input().read(member);
    const std::string base = posix::folder_of(*wheel::within_site(wheel::installed_path(member)));
    Loader loader{member};
    for (const std::string& folder : wishes.folders) {
      const std::string way = posix::relative(folder, base);
      loader.folders.push_back(way.empty() ? "." : way);
    }
    for (const std::string& path : wishes.preloaded) loader.preloaded.push_back(posix::relative(path, base));
    // A wheel that needs nothing new and sees to its folders, such as one repaired before, stays as it is.
    const auto is_seen_to = [&](const std::string& folder) {
      return !wishes.for_new_dlls && adds_dll_folder(source, folder);
    };
    const bool preloads = loader.preloaded.empty() || (!wishes.for_new_dlls && loads_dlls(source));
    if (preloads && std::ranges::all_of(loader.folders, is_seen_to)) return;
    loader.text = with_loader_code(source, loader, options_.custom_patch);
    plan_.loaders.push_back(std::move(loader));
  }

  const Job& job_;
  const WindowsOptions& options_;
  Grafts grafts_;
  Plan& plan_;
  std::map<const Node*, std::string> names_;
  std::string member_folder_;  // of the bundled DLLs
  std::string site_folder_;
  std::map<std::string, std::string> packages_;  // folder to its __init__.py
  Strings marked_;
  std::map<std::string, Wishes> wishes_;  // by Python file
};

}  // namespace

void plan_windows(const Job& job, Grafts grafts, Plan& plan) {
  WindowsPlanner(job, std::move(grafts), plan).run();
}

}  // namespace wheelyard::repair::foreign
