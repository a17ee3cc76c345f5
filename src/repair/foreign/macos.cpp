#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "audit/foreign/platform.hpp"
#include "audit/foreign/tags.hpp"
#include "base/error.hpp"
#include "base/text/posix_path.hpp"
#include "repair/foreign/plan.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair::foreign {
namespace {

// In the package named like the project, or else the first; a wheel without one gets a folder of its own.
std::string dylibs_folder(const Job& job) {
  const std::string& project = job.contents.wheel->name().name;
  std::set<std::string> packages;
  for (const wheel::Member& member : job.contents.members) {
    const Strings parts = split(member.name(), '/');
    if (parts.size() == 2 && parts[1] == "__init__.py") packages.insert(parts[0]);
  }
  const std::string owner =
      packages.empty() ? project : (packages.contains(project) ? project : *packages.begin()) + "/";
  return with_lib_sdir(owner, job.options, ".dylibs");
}

void check_archs(const Job& job) {
  const MacosOptions& options = job.options.macos;
  Message faults;
  const auto add = [&](const Message& fault) { faults = faults == Message() ? fault : Message{faults, "\n", fault}; };
  for (const Node& node : job.graph.nodes) {
    if (node.package != nullptr) continue;
    for (const std::string& arch : options.require_archs) {
      if (node.binary->for_arch(arch) == nullptr)
        add({fmt::format("{} has no code for {}, which ", node.name, arch), Setting::require_archs, " asks for"});
    }
    for (const binary::Binary& slice : node.binary->per_arch()) {
      const std::string& arch = slice.platform.arch;
      if (!options.check_archs && !contains(job.graph.archs, arch)) continue;
      for (const Need& need : node.needs) {
        if (need.node == nullptr || !need.node->binary || need.node->binary->for_arch(arch) != nullptr ||
            !contains(slice.needed, need.name) || contains(slice.optional_needs, need.name)) {
          continue;
        }
        add(fmt::format("{} has no code for {}, which {} needs", need.node->name, arch, node.name));
      }
    }
  }
  if (faults != Message()) throw SettingError(faults, "build each library for every architecture of the wheel");
}

void check_target(const Job& job, Plan& plan) {
  using audit::foreign::macos_version_text;
  const std::optional<uint32_t> target = job.options.macos.target;
  audit::foreign::MacosNeed newest;
  Strings faults;
  for (const Node& node : job.graph.nodes) {
    if (node.package != nullptr) continue;
    audit::foreign::MacosNeed own;
    own.add(node.name, *node.binary, job.graph.archs);
    newest.add(node.name, *node.binary, job.graph.archs);
    if (!target || own.version <= *target) continue;
    faults.push_back(fmt::format("{} needs macOS {}, but the target (MACOSX_DEPLOYMENT_TARGET) is {}", node.name,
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
  MacosPlanner(const Job& job, Grafts grafts, Plan& plan) : job_(job), grafts_(std::move(grafts)), plan_(plan) {}

  void run() {
    const std::string folder = dylibs_folder(job_);
    for (auto& [node, graft] : grafts_) {
      graft.member = posix::join(folder, posix::name_of(node->place));
      new_members_[node] = graft.member;
    }
    // The way from the folder of commands to site-packages depends on the Python, so a program moves there.
    for (const Node& node : job_.graph.nodes) {
      const auto leaves_folder = [](const Need& need) { return need.node != nullptr && !need.found_by_loader; };
      if (node.in_wheel() && wheel::is_script(node.name) && node.binary->program &&
          std::ranges::any_of(node.needs, leaves_folder)) {
        new_members_[&node] = job_.contents.wheel->name().name + ".scripts/" + posix::name_of(node.name);
      }
    }
    for (const Node& node : job_.graph.nodes) {
      if (node.package == nullptr) plan_binary(node);
    }
  }

 private:
  std::string place_of(const Node& node) const {
    return new_members_.contains(&node) ? wheel::installed_path(new_members_.at(&node)) : node.place;
  }

  std::string way_to_folder(const Node& from, const Node& to) const {
    const std::string way = posix::relative(posix::folder_of(place_of(to)), posix::folder_of(place_of(from)));
    if (way.find(wheel::python_placeholder) != std::string::npos) {
      throw Error(fmt::format("{} needs {}, but the way between their folders depends on the version of Python",
                              from.name, to.name),
                  "install it inside a package, not through the wheel's .data folder");
    }
    return posix::join("@loader_path", way);
  }

  bool is_kept(const Node& node, const std::string& entry) const {
    if (job_.options.macos.keep_search_paths) return true;
    if (entry.starts_with('/')) return audit::foreign::is_macos_path(entry);
    return !new_members_.contains(&node) &&
           (entry.starts_with("@loader_path") || entry.starts_with("@executable_path"));
  }

  // What moves loses its search path, also as one that it lends.
  bool is_still_found(const Node& node, const Need& need) const {
    const auto is_moved_program = [](const auto& item) { return item.first->in_wheel(); };
    return need.found_by_loader && !new_members_.contains(&node) &&
           !(need.borrowed && std::ranges::any_of(new_members_, is_moved_program));
  }

  BinaryEdit edit_of(const Node& node) const {
    BinaryEdit edit{node.name};
    Strings paths;
    for (const std::string& entry : node.binary->run_paths)
      add_unique(is_kept(node, entry) ? paths : edit.removed_entries, entry);
    for (const Need& need : node.needs) {
      std::string name = need.name;
      if (need.state == Need::State::system) {
        // A bundled library no longer inherits the search path that led it there.
        const bool reached = need.found_by_loader && (need.name.starts_with('/') || !new_members_.contains(&node));
        if (!reached && audit::foreign::macos_supplies(posix::name_of(name))) name = "/usr/lib/" + posix::name_of(name);
      } else if (need.node == nullptr || is_still_found(node, need)) {
        continue;
      } else if (need.node->package != nullptr && name == "@rpath/" + posix::name_of(need.node->place)) {
        // Under this name it is also found once it is loaded, wherever that package is installed.
        add_unique(paths, way_to_folder(node, *need.node));
      } else {
        name = posix::join(way_to_folder(node, *need.node), posix::name_of(place_of(*need.node)));
      }
      if (name != need.name) edit.changes.renamed_needs[need.name] = name;
    }
    // Current versions of macOS refuse a binary that lists a search path twice.
    const auto repeats = [](const binary::Binary& slice) {
      return std::set(slice.run_paths.begin(), slice.run_paths.end()).size() < slice.run_paths.size();
    };
    if (paths != node.binary->run_paths || std::ranges::any_of(node.binary->per_arch(), repeats))
      edit.changes.search_path = paths;
    const auto is_new = [&](const std::string& entry) { return !contains(node.binary->run_paths, entry); };
    edit.relinked = !edit.changes.renamed_needs.empty() || std::ranges::any_of(paths, is_new);
    return edit;
  }

  void plan_binary(const Node& node) {
    BinaryEdit edit = edit_of(node);
    if (node.is_bundled()) {
      Graft& graft = grafts_.at(&node);
      graft.changes = std::move(edit.changes);
      // No other library is taken for it under a name that is no file's.
      if (node.binary->soname) graft.changes.soname = "/DLC/" + graft.member;
      add_graft(job_, graft, plan_);
    } else if (!edit.changes.empty() || new_members_.contains(&node)) {
      if (new_members_.contains(&node)) edit.moved_to = new_members_.at(&node);
      plan_.edits.push_back(std::move(edit));
    }
  }

  const Job& job_;
  Grafts grafts_;
  Plan& plan_;
  std::map<const Node*, std::string> new_members_;
};

}  // namespace

void plan_macos(const Job& job, Grafts grafts, Plan& plan) {
  if (job.options.strip) {
    throw SettingError::bad_usage(
        "macOS binaries cannot be stripped during a repair",
        {"leave out ", Setting::strip, ", and link with -Wl,-x or run `strip -x` in the build"});
  }
  check_archs(job);
  check_target(job, plan);
  MacosPlanner(job, std::move(grafts), plan).run();
}

}  // namespace wheelyard::repair::foreign
