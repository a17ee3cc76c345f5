#include "repair/linux/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "audit/linux/skewed_segments.hpp"
#include "audit/linux/verdict.hpp"
#include "base/text/posix_path.hpp"
#include "repair/linux/companions.hpp"
#include "repair/linux/second_copies.hpp"
#include "repair/plan_steps.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::repair {
namespace {

// How a binary gets to a library before the repair, from the least reliable way to the most.
enum class Route { none, loaded_by_root, rpath_of_root, own_search_path };

// What one binary needs, gathered from every graph that it is in.
struct LinkNeeds {
  binary::Changes changes;
  std::vector<std::pair<const Library*, Route>> libraries;  // in the repaired wheel, or in a provider
  Strings libpythons;
  bool in_program = false;
  bool needs_left_out_library = false;
};

Route route_to(const Graph& graph, const Library& requester, const Need& need) {
  const auto leads_there = [&](const Library& library) {
    return contains(audit::search_folders(library), posix::folder_of(need.library->place));
  };
  const Library& root = graph.root();
  if (!requester.in_wheel() || !need.library->in_wheel()) return Route::none;
  if (leads_there(requester)) return Route::own_search_path;
  if (&requester == &root) return Route::none;
  if (!requester.binary->runpath && !root.binary->runpath && leads_there(root)) return Route::rpath_of_root;
  return contains(root.binary->needed, need.name) ? Route::loaded_by_root : Route::none;
}

// An SDK's standard folder is as likely to exist on the user's machine as on the build machine.
bool is_standard_sdk_folder(const std::string& entry) {
  return (entry.starts_with("/opt/") || entry.starts_with("/usr/")) && entry.find("-packages") == std::string::npos;
}

// auditwheel's name for a bundled library: "-" and eight digits of the hash go before the first dot, unless they are
// there already.
std::string graft_name(const std::string& file_name, const std::string& sha256) {
  const std::string mark = "-" + sha256.substr(0, 8);
  const std::string stem = file_name.substr(0, file_name.find('.'));
  return stem.ends_with(mark) ? file_name : stem + mark + file_name.substr(stem.size());
}

// Works out how the needed names and the search path of each binary must change, so that it finds its libraries once
// the wheel is installed. It fills in the grafts and the edits of the plan.
class LinkagePlanner {
 public:
  LinkagePlanner(const wheel::Wheel& wheel, const audit::Survey& survey, const audit::Policy& policy,
                 const Hashes& hashes, const Companions& companions, const Options& options, Plan& plan)
      : wheel_(wheel),
        survey_(survey),
        policy_(policy),
        hashes_(hashes),
        companions_(companions),
        plan_(plan),
        libs_folder_(libraries_folder(wheel.name().name, options, ".libs")) {}

  void run() {
    TracedNeeds bundled;
    for (const Graph& graph : survey_.graphs) {
      collect_needs(graph, graph.root());
      for (const Need& need : audit::needs_beyond_policy(graph, policy_)) {
        if (need.state != Need::State::found || need.library->binary == nullptr) continue;
        collect_needs(graph, *need.library);
        if (need.library->on_build_machine()) bundled.push_back({graph, need});
      }
    }
    choose_scripts_to_move();
    for (const auto& [graph, need] : bundled) add_graft(graph, need);
    for (const Library* file : survey_.binaries) add_edit(*file);
  }

 private:
  std::string graft_member(const Library& library) const {
    return libs_folder_ + "/" + graft_name(posix::name_of(library.name), hashes_.at(&library));
  }

  // Where it is installed once the wheel is repaired.
  std::string place_of(const Library& library) const {
    if (library.on_build_machine()) return wheel::installed_path(graft_member(library));
    return moved_.contains(&library) ? wheel::installed_path(moved_member(wheel_, library)) : library.place;
  }

  void collect_needs(const Graph& graph, const Library& requester) {
    LinkNeeds& links = links_[&requester];
    links.in_program |= graph.root().binary->interpreter.has_value();
    // An RPATH is inherited, so it may be how a library further down finds one that is left out.
    links.needs_left_out_library |=
        !requester.binary->runpath && std::ranges::any_of(graph.needs(), &Need::is_left_out);
    for (const std::string& name : requester.binary->needed) {
      const Need& need = *graph.find(requester, name);
      links.needs_left_out_library |= need.is_left_out();
      if (need.state == Need::State::python) add_unique(links.libpythons, name);
      if (need.state != Need::State::found || policy_.allows_library(name)) continue;

      const Library& library = *need.library;
      if (requester.in_wheel() && wheel::expand_origin(name, requester.place) == library.place) continue;
      const std::string file_name = posix::name_of(place_of(library));
      if (file_name != name) links.changes.renamed_needs.try_emplace(name, file_name);
      const std::pair link(&library, route_to(graph, requester, need));
      if (!contains(links.libraries, link)) links.libraries.push_back(link);
    }
  }

  // No fixed relative path leads from the folder of commands to site-packages, so a command that needs a library there
  // is moved there too. The scripts that it loads, or that load it, move with it.
  void choose_scripts_to_move() {
    const auto is_script = [](const Library* file) { return file->in_wheel() && wheel::is_script(file->name); };
    for (bool grew = true; grew;) {
      const size_t before = moved_.size();
      for (const Library* file : survey_.binaries) {
        if (!is_script(file)) continue;
        for (const auto& [library, route] : links_[file].libraries) {
          if (moved_.contains(library) || (route == Route::none && !is_script(library))) moved_.insert(file);
          if (moved_.contains(file) && is_script(library)) moved_.insert(library);
        }
      }
      grew = moved_.size() > before;
    }
  }

  binary::Changes needed_name_changes(const Library& library) {
    const LinkNeeds& links = links_[&library];
    binary::Changes changes = links.changes;
    for (const std::string& name : links.libpythons) {
      if (!links.in_program) changes.removed_needs.push_back(name);
      plan_.warnings.push_back(
          links.in_program
              ? fmt::format("{} needs {} to run as part of a program; it is not bundled, so users must have it",
                            library.name, name)
              : fmt::format("Removing {} dependency from {}: the interpreter supplies its symbols", name,
                            library.name));
    }
    return changes;
  }

  void add_graft(const Graph& graph, const Need& need) {
    const Library& library = *need.library;
    const std::string member = graft_member(library);
    // An earlier repair may have put it there already.
    if (wheel_.archive().find(member) != nullptr || find_by(plan_.grafts, &Graft::member, member) != nullptr) return;
    Graft graft{need.name,     graph.chain_to(need), need.path, library.name,
                library.place, hashes_.at(&library), member,    needed_name_changes(library)};
    graft.changes.soname = posix::name_of(member);
    Strings entries;
    for (const auto& [needed, route] : links_.at(&library).libraries)
      add_unique(entries, entry_for(posix::folder_of(place_of(*needed)), place_of(library)));
    for (const Library* companion : value_or(companions_.shipped, &library))
      add_unique(entries, entry_for(posix::folder_of(place_of(*companion)), place_of(library)));
    set_search_path(graft.changes, std::move(entries), false);
    plan_.grafts.push_back(std::move(graft));
  }

  // The search-path entry that leads from `place` to `folder`. From outside site-packages it names the Python version.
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

  // The entries of the file's search path that will still mean something on a user's machine.
  Strings kept_entries(const Library& file, BinaryEdit& edit) {
    const LinkNeeds& links = links_[&file];
    const bool has_grafts =
        std::ranges::any_of(links.libraries, [](const auto& link) { return link.first->on_build_machine(); });
    const bool needs_moved =
        std::ranges::any_of(links.libraries, [&](const auto& link) { return moved_.contains(link.first); });
    Strings entries;
    for (const std::string& entry : file.binary->search_path()) {
      if (const auto folder = wheel::expand_origin(entry, file.place)) {
        // In that folder, a launcher now has the name of the library that moved.
        if (needs_moved && folder == "bin") continue;
        add_unique(entries, edit.moved_to ? entry_for(*folder, place_of(file)) : entry);
      } else {
        add_unique(links.needs_left_out_library && !has_grafts && is_standard_sdk_folder(entry) ? entries
                                                                                                : edit.removed_entries,
                   entry);
      }
    }
    return entries;
  }

  void add_edit(const Library& file) {
    BinaryEdit edit{file.name, std::nullopt, needed_name_changes(file)};
    if (moved_.contains(&file)) edit.moved_to = moved_member(wheel_, file);
    edit.relinked = edit.moved_to || !edit.changes.renamed_needs.empty();
    Strings entries = kept_entries(file, edit);
    bool changes_path = !edit.removed_entries.empty();

    // A binary that is patched at all gets a search-path entry for each of its libraries, so that it also loads alone.
    const std::string place = place_of(file);
    const Strings kept = entries;
    for (const auto& [library, route] : links_[&file].libraries) {
      const std::string folder = posix::folder_of(place_of(*library));
      if (std::ranges::any_of(kept,
                              [&](const std::string& entry) { return wheel::expand_origin(entry, place) == folder; }))
        continue;
      add_unique(entries, entry_for(folder, place));
      edit.relinked |= route == Route::none || moved_.contains(library);
      changes_path |= route == Route::loaded_by_root;
    }
    // With a RUNPATH, any library of that name on LD_LIBRARY_PATH would be taken in place of a provider's.
    const bool can_be_shadowed =
        file.binary->runpath && survey_.libc != audit::Libc::android &&
        std::ranges::any_of(links_[&file].libraries, [](const auto& link) { return link.first->in_provider(); });
    changes_path |= can_be_shadowed;
    const bool is_needed = edit.relinked || !edit.changes.empty();
    if (file.binary->has_trailer && (is_needed || changes_path)) {
      plan_.warnings.push_back(
          file.name + " has data after its ELF content, " +
          (is_needed ? "which no longer ends the file now that it is patched" : "so its search path is left as it is"));
      if (!is_needed) return;
    }
    // RPATH, unlike RUNPATH, is searched before LD_LIBRARY_PATH, so nothing can shadow the libraries that are bundled.
    if (edit.relinked || changes_path)
      set_search_path(edit.changes, std::move(entries), !edit.relinked && !can_be_shadowed && file.binary->runpath);
    if (!edit.changes.empty()) plan_.edits.push_back(std::move(edit));
  }

  const wheel::Wheel& wheel_;
  const audit::Survey& survey_;
  const audit::Policy& policy_;
  const Hashes& hashes_;
  const Companions& companions_;
  Plan& plan_;
  std::string libs_folder_;
  std::map<const Library*, LinkNeeds> links_;
  std::set<const Library*> moved_;
};

// A binary that is patched is read back instead.
void warn_of_skewed_segments(const audit::Survey& survey, Plan& plan) {
  for (const Library* file : survey.binaries) {
    for (const binary::SkewedSegment& segment : file->binary->skewed_segments) {
      if (audit::cannot_be_mapped(segment, *file->binary, file->name) &&
          find_by(plan.edits, &BinaryEdit::member, file->name) == nullptr) {
        plan.warnings.emplace_back(
            fmt::format("{} {}, so it does not load", file->name, audit::describe_skew(segment)));
      }
    }
  }
}

}  // namespace

Plan plan_linux_wheel(const wheel::Contents& contents, const audit::Survey& survey, const FileSystem& files,
                      const Options& options) {
  const wheel::Wheel& wheel = *contents.wheel;
  const RepairPolicy chosen = choose_policy(contents, survey, options);
  const audit::Policy& policy = survey.policies[chosen.rank];

  TracedNeeds needs;
  audit::Libraries bundled;
  for (const Graph& graph : survey.graphs) {
    for (const Need& need : audit::needs_beyond_policy(graph, policy)) {
      needs.push_back({graph, need});
      if (need.state == Need::State::found && need.library->on_build_machine() && !contains(bundled, need.library))
        bundled.push_back(need.library);
    }
  }
  refuse_missing(wheel, survey.loader->providers(), needs, {"add its folder to ", Setting::library_path});
  const Hashes hashes = hash_libraries(bundled, files, options);

  // This comes before the warnings about unused patterns, because a companion may be what one is for.
  const Companions companions = find_companions(survey, policy, needs, bundled, hashes, files, options);
  Plan plan{.file_name = wheel.file_name(),
            .policy = policy.name,
            .warnings = audit::survey_warnings(survey, options.exclude)};
  append(plan.warnings, chosen.warnings);
  append(plan.warnings, companions.warnings);
  warn_of_duplicates(contents, plan);
  for (const Library* library : bundled) {
    if (audit::needs_executable_stack(*library->binary))
      plan.warnings.emplace_back(library->name + " " + audit::executable_stack_warning);
  }
  LinkagePlanner(wheel, survey, policy, hashes, companions, options, plan).run();
  finish_links(wheel, survey.loader->providers(), needs, options, plan);
  warn_of_second_copies(contents, survey.loader->installed(), needs, options, plan);
  warn_of_skewed_segments(survey, plan);
  if (options.update_tags) retag(wheel, chosen.added_tags, chosen.removed_tags, plan);
  return plan;
}

}  // namespace wheelyard::repair
