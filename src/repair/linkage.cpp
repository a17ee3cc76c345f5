#include "repair/linkage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

using audit::Library;
using audit::Resolution;

// How far the search paths as they are can be trusted to lead a binary to a library that it needs.
enum class Reach { none, loaded_by_root, roots_rpath, own_path };

// What one binary needs done, gathered from every tree that it is in.
struct Wants {
  binary::Changes changes;
  std::vector<std::pair<const Library*, Reach>> libraries;  // in the wheel once it is repaired, or in another
  Strings libpythons;
  bool in_program = false;
  bool needs_waived = false;
};

Reach reach_of(const audit::Tree& tree, const Library& requester, const Resolution& resolution) {
  const auto leads_there = [&](const Library& library) {
    return contains(audit::LibraryFinder::search_folders(library), posix::folder_of(resolution.library->place));
  };
  if (requester.home != Library::Home::wheel || resolution.library->home != Library::Home::wheel) return Reach::none;
  if (leads_there(requester)) return Reach::own_path;
  if (&requester == tree.root) return Reach::none;
  if (!requester.binary->runpath && !tree.root->binary->runpath && leads_there(*tree.root)) return Reach::roots_rpath;
  return contains(tree.root->binary->needed, resolution.name) ? Reach::loaded_by_root : Reach::none;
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
      throw SettingError::bad_usage({Setting::lib_sdir, " " + options.lib_sdir + " leads out of the wheel"},
                                    "give a suffix such as .libs");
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
    choose_scripts_to_move();
    for (size_t i = 0; i < grafted_.size(); ++i) finish_graft(plan_.grafts[i], *grafted_[i]);
    for (const Library* file : survey_.binaries) add_edit(*file);
  }

 private:
  std::string graft_member(const Library& library) const {
    return libs_folder_ + "/" + graft_name(posix::name_of(library.name), hashes_.at(&library));
  }

  std::string moved_member(const Library& script) const {
    return wheel_.name().name + ".scripts/" + posix::name_of(script.name);
  }

  // Where it is installed once the wheel is repaired.
  std::string place_of(const Library& library) const {
    if (library.home == Library::Home::system) return wheel::installed_path(graft_member(library));
    return moved_.contains(&library) ? wheel::installed_path(moved_member(library)) : library.place;
  }

  void gather(const audit::Tree& tree, const Library& requester) {
    Wants& wants = wants_[&requester];
    wants.in_program |= tree.root->binary->interpreter.has_value();
    // An RPATH also serves the libraries further down.
    wants.needs_waived |= !requester.binary->runpath && std::ranges::any_of(tree.resolutions, &Resolution::is_waived);
    for (const std::string& name : requester.binary->needed) {
      const Resolution& resolution = *tree.find(name);
      wants.needs_waived |= resolution.is_waived();
      if (resolution.state == Resolution::State::python) add_unique(wants.libpythons, name);
      if (resolution.state != Resolution::State::found || policy_.allows_library(name)) continue;

      const Library& library = *resolution.library;
      if (requester.home == Library::Home::wheel && wheel::expand_origin(name, requester.place) == library.place)
        continue;
      const std::string file_name = posix::name_of(place_of(library));
      if (file_name != name) wants.changes.renamed_needs.try_emplace(name, file_name);
      const std::pair need(&library, reach_of(tree, requester, resolution));
      if (!contains(wants.libraries, need)) wants.libraries.push_back(need);
    }
  }

  // Commands are not installed at a fixed distance from site-packages, so one that needs a library there moves there
  // too. The files that it loads from beside it, or that load it, go with it.
  void choose_scripts_to_move() {
    const auto is_script = [](const Library* file) {
      return file->home == Library::Home::wheel && wheel::is_script(file->name);
    };
    for (bool grew = true; grew;) {
      const size_t before = moved_.size();
      for (const Library* file : survey_.binaries) {
        if (!is_script(file)) continue;
        for (const auto& [library, reach] : wants_[file].libraries) {
          if (moved_.contains(library) || (reach == Reach::none && !is_script(library))) moved_.insert(file);
          if (moved_.contains(file) && is_script(library)) moved_.insert(library);
        }
      }
      grew = moved_.size() > before;
    }
  }

  binary::Changes name_changes(const Library& library) {
    const Wants& wants = wants_[&library];
    binary::Changes changes = wants.changes;
    for (const std::string& name : wants.libpythons) {
      if (!wants.in_program) changes.removed_needs.push_back(name);
      plan_.warnings.push_back(
          wants.in_program
              ? fmt::format("{} needs {} to run as part of a program; it is not bundled, so users must have it",
                            library.name, name)
              : fmt::format("Removing {} dependency from {}: the interpreter supplies its symbols", name,
                            library.name));
    }
    return changes;
  }

  void add_graft(const audit::Tree& tree, const Resolution& resolution) {
    const Library& library = *resolution.library;
    const std::string member = graft_member(library);
    // An earlier repair may have put it there already.
    if (wheel_.archive().find(member) != nullptr ||
        std::ranges::find(plan_.grafts, member, &Graft::member) != plan_.grafts.end())
      return;
    plan_.grafts.push_back({resolution.name, tree.chain_to(resolution), resolution.path, library.name, library.place,
                            hashes_.at(&library), member});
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
    graft.changes = name_changes(library);
    graft.changes.soname = posix::name_of(graft.member);
    Strings entries;
    for (const auto& [needed, reach] : wants_.at(&library).libraries) {
      add_unique(entries, entry_for(posix::folder_of(place_of(*needed)), place_of(library)));
    }
    set_search_path(graft.changes, std::move(entries), false);
  }

  // The entries of the file's search path that will still mean something on a user's machine.
  Strings kept_entries(const Library& file, BinaryEdit& edit) {
    const Wants& wants = wants_[&file];
    const bool has_grafts = std::ranges::any_of(
        wants.libraries, [](const auto& need) { return need.first->home == Library::Home::system; });
    const bool needs_moved =
        std::ranges::any_of(wants.libraries, [&](const auto& need) { return moved_.contains(need.first); });
    Strings entries;
    for (const std::string& entry : file.binary->search_path()) {
      if (const auto folder = wheel::expand_origin(entry, file.place)) {
        // There it would now find a launcher under the library's name.
        if (needs_moved && folder == "bin") continue;
        add_unique(entries, edit.moved_to ? entry_for(*folder, place_of(file)) : entry);
      } else {
        add_unique(wants.needs_waived && !has_grafts && is_standard_place(entry) ? entries : edit.removed_entries,
                   entry);
      }
    }
    return entries;
  }

  void add_edit(const Library& file) {
    BinaryEdit edit{file.name, std::nullopt, name_changes(file)};
    if (moved_.contains(&file)) edit.moved_to = moved_member(file);
    edit.relinked = edit.moved_to || !edit.changes.renamed_needs.empty();
    Strings entries = kept_entries(file, edit);
    bool changes_path = !edit.removed_entries.empty();

    // A binary that is patched at all gets its own way to each library, so that it also loads on its own.
    const std::string place = place_of(file);
    const Strings kept = entries;
    for (const auto& [library, reach] : wants_[&file].libraries) {
      const std::string folder = posix::folder_of(place_of(*library));
      if (std::ranges::any_of(kept,
                              [&](const std::string& entry) { return wheel::expand_origin(entry, place) == folder; }))
        continue;
      add_unique(entries, entry_for(folder, place));
      edit.relinked |= reach == Reach::none || moved_.contains(library);
      changes_path |= reach == Reach::loaded_by_root;
    }
    const bool is_needed = edit.relinked || !edit.changes.empty();
    if (file.binary->has_trailer && (is_needed || changes_path)) {
      plan_.warnings.push_back(
          file.name + " has data after its ELF content, " +
          (is_needed ? "which no longer ends the file now that it is patched" : "so its search path is left as it is"));
      if (!is_needed) return;
    }
    // RPATH, unlike RUNPATH, wins over LD_LIBRARY_PATH, so that nothing can shadow what the wheel was built with.
    if (edit.relinked || changes_path)
      set_search_path(edit.changes, std::move(entries), !edit.relinked && file.binary->runpath);
    if (!edit.changes.empty()) plan_.edits.push_back(std::move(edit));
  }

  const wheel::Wheel& wheel_;
  const audit::Survey& survey_;
  const audit::Policy& policy_;
  const std::map<const Library*, std::string>& hashes_;
  Plan& plan_;
  std::string libs_folder_;
  std::map<const Library*, Wants> wants_;
  std::set<const Library*> moved_;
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
