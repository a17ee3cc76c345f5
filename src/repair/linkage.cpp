#include "repair/linkage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

using audit::Library;
using audit::Resolution;

// What one binary needs done, gathered from every tree that it is in.
struct Wants {
  binary::Changes changes;
  Strings folders;  // installed paths that it must search
  bool needs_waived = false;
};

// Whether the loader finds a library of the wheel for `requester` with the search paths as they are.
bool already_found(const audit::Tree& tree, const Library& requester, const Resolution& resolution) {
  const auto leads_there = [&](const Library& library) {
    return contains(audit::Resolver::search_folders(library), posix::folder_of(resolution.library->place));
  };
  if (requester.home != Library::Home::wheel) return false;
  if (leads_there(requester)) return true;
  if (&requester == tree.root) return false;
  // The root's own needs are loaded first, and its RPATH also serves those below it that have no RUNPATH.
  return contains(tree.root->binary->needed, resolution.name) ||
         (!requester.binary->runpath && !tree.root->binary->runpath && leads_there(*tree.root));
}

// An SDK's standard place is as likely on the user's machine as on the builder's.
bool is_standard_place(const std::string& entry) {
  return (entry.starts_with("/opt/") || entry.starts_with("/usr/")) && entry.find("-packages") == std::string::npos;
}

class Linker {
 public:
  Linker(const wheel::Wheel& wheel, const audit::Survey& survey, const audit::Policy& policy,
         const std::map<const Library*, std::string>& hashes, const Options& options, Plan& plan)
      : wheel_(wheel),
        survey_(survey),
        policy_(policy),
        hashes_(hashes),
        plan_(plan),
        libs_folder_(posix::normal(wheel.name().name + options.lib_sdir)) {
    if (libs_folder_.empty() || posix::escapes(libs_folder_)) {
      throw UsageError("--lib-sdir " + options.lib_sdir + " leads out of the wheel", "give a suffix such as .libs");
    }
  }

  void run() {
    for (const audit::Tree& tree : survey_.trees) {
      gather(tree, *tree.root);
      for (const Resolution* resolution : audit::reached_under(tree, policy_)) {
        if (resolution->state != Resolution::State::found || resolution->library->binary == nullptr) continue;
        gather(tree, *resolution->library);
        if (resolution->library->home == Library::Home::system) add_graft(tree, *resolution);
      }
    }
    for (size_t i = 0; i < grafted_.size(); ++i) finish_graft(plan_.grafts[i], *grafted_[i]);
    for (const Library* file : survey_.binaries) add_edit(*file);
  }

 private:
  std::string graft_member(const Library& library) const {
    return libs_folder_ + "/" + graft_name(posix::name_of(library.name), hashes_.at(&library));
  }

  void gather(const audit::Tree& tree, const Library& requester) {
    Wants& wants = wants_[&requester];
    for (const std::string& name : requester.binary->needed) {
      const Resolution& resolution = *tree.find(name);
      wants.needs_waived |= resolution.is_waived();
      if (resolution.state == Resolution::State::python) drop_libpython(requester, name, wants);
      if (resolution.state != Resolution::State::found || policy_.allows_library(name)) continue;

      const Library& library = *resolution.library;
      const bool in_wheel = library.home == Library::Home::wheel;
      if (in_wheel && requester.home == Library::Home::wheel &&
          wheel::expand_origin(name, requester.place) == library.place)
        continue;
      const std::string place =
          library.home == Library::Home::system ? wheel::installed_path(graft_member(library)) : library.place;
      if (posix::name_of(place) != name) wants.changes.renamed_needs.try_emplace(name, posix::name_of(place));
      if (!in_wheel || !already_found(tree, requester, resolution)) add_unique(wants.folders, posix::folder_of(place));
    }
  }

  void drop_libpython(const Library& requester, const std::string& name, Wants& wants) {
    if (requester.binary->interpreter) {
      add_unique(plan_.warnings, fmt::format("the program {} needs {}, which is not bundled; users must have it",
                                             requester.name, name));
      return;
    }
    add_unique(wants.changes.removed_needs, name);
    add_unique(plan_.warnings, fmt::format("Removing {} dependency from {}: the interpreter supplies its symbols", name,
                                           requester.name));
  }

  void add_graft(const audit::Tree& tree, const Resolution& resolution) {
    const Library& library = *resolution.library;
    const std::string member = graft_member(library);
    // An earlier repair may have put it there already.
    if (wheel_.archive().find(member) != nullptr ||
        std::ranges::find(plan_.grafts, member, &Graft::member) != plan_.grafts.end())
      return;
    plan_.grafts.push_back(
        {resolution.name, tree.chain_to(resolution), resolution.path, library.name, library.place, hashes_.at(&library), member});
    grafted_.push_back(&library);
  }

  // From outside site-packages, the way in passes a folder that is named for the Python version.
  std::string entry_for(const std::string& folder, const std::string& place) const {
    std::string entry = wheel::origin_entry(folder, place);
    if (entry.find(wheel::python_placeholder) == std::string::npos) return entry;
    const Strings& abis = wheel_.name().abis;
    if (abis.size() != 1 || !glob_match("cp3[0-9]*", abis[0])) {
      throw Error(fmt::format("{} is installed outside site-packages, and its way to {} depends on the Python version",
                              place, posix::name_of(folder)),
                  "move it into the package, or tag the wheel for one Python");
    }
    return replace_all(entry, wheel::python_placeholder, "python3." + replace_all(abis[0].substr(3), "m", ""));
  }

  void set_search_path(binary::Changes& changes, Strings entries, bool as_runpath) const {
    const bool android = survey_.libc == audit::Libc::android;
    if (android && !entries.empty() && audit::PlatformTag::parse(policy_.name)->level < 24) {
      throw Error("Grafting libraries with RUNPATH requires API level 24 or higher",
                  "raise the API level in the wheel's tag");
    }
    for (const std::string& entry : entries) {
      if (entry.find(':') != std::string::npos)
        throw Error("a search path cannot name " + entry, "rename the folder without the colon");
    }
    changes.search_path = std::move(entries);
    changes.as_runpath = android || as_runpath;
  }

  void finish_graft(Graft& graft, const Library& library) {
    const Wants& wants = wants_.at(&library);
    graft.changes = wants.changes;
    graft.changes.soname = posix::name_of(graft.member);
    Strings entries;
    for (const std::string& folder : wants.folders)
      entries.push_back(entry_for(folder, wheel::installed_path(graft.member)));
    set_search_path(graft.changes, std::move(entries), false);
  }

  void add_edit(const Library& file) {
    const Wants& wants = wants_[&file];
    BinaryEdit edit{file.name, std::nullopt, wants.changes};
    // Commands are not installed at a fixed distance from site-packages, so the program itself moves there.
    if (wheel::is_script(file.name) && !wants.folders.empty())
      edit.moved_to = wheel_.name().name + ".scripts/" + posix::name_of(file.name);
    const std::string place = wheel::installed_path(edit.moved_to.value_or(file.name));

    Strings entries;
    Strings folders;
    for (const std::string& entry : file.binary->search_path()) {
      if (const auto folder = wheel::expand_origin(entry, file.place)) {
        add_unique(entries, edit.moved_to ? entry_for(*folder, place) : entry);
        folders.push_back(*folder);
      } else if (wants.needs_waived && wants.folders.empty() && is_standard_place(entry)) {
        add_unique(entries, entry);
      } else {
        add_unique(edit.removed_entries, entry);
      }
    }
    const size_t kept = entries.size();
    for (const std::string& folder : wants.folders) {
      if (!contains(folders, folder)) entries.push_back(entry_for(folder, place));
    }
    // RPATH, unlike RUNPATH, wins over LD_LIBRARY_PATH, so that nothing can shadow what the wheel was built with.
    edit.relinked = entries.size() > kept || !edit.changes.renamed_needs.empty();
    if (edit.relinked || edit.moved_to || !edit.removed_entries.empty()) {
      set_search_path(edit.changes, std::move(entries), !edit.relinked && file.binary->runpath);
    }
    if (!edit.changes.empty()) plan_.edits.push_back(std::move(edit));
  }

  const wheel::Wheel& wheel_;
  const audit::Survey& survey_;
  const audit::Policy& policy_;
  const std::map<const Library*, std::string>& hashes_;
  Plan& plan_;
  std::string libs_folder_;
  std::map<const Library*, Wants> wants_;
  std::vector<const Library*> grafted_;  // in the order of the plan's grafts
};

}  // namespace

std::string graft_name(const std::string& file_name, const std::string& sha256) {
  const std::string mark = "-" + sha256.substr(0, 8);
  const std::string stem = file_name.substr(0, file_name.find('.'));
  return stem.ends_with(mark) ? file_name : stem + mark + file_name.substr(stem.size());
}

void plan_linkage(const wheel::Wheel& wheel, const audit::Survey& survey, const audit::Policy& policy,
                  const std::map<const Library*, std::string>& hashes, const Options& options, Plan& plan) {
  Linker(wheel, survey, policy, hashes, options, plan).run();
}

}  // namespace wheelyard::repair
