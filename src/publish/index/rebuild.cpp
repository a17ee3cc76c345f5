#include <algorithm>
#include <mutex>
#include <utility>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "packaging/distribution_name.hpp"
#include "publish/dependency_levels.hpp"
#include "publish/index/keep_installable.hpp"
#include "publish/index/old_pages.hpp"
#include "publish/index/transaction.hpp"
#include "publish/index/upkeep.hpp"
#include "publish/layout.hpp"
#include "publish/origin_note.hpp"
#include "publish/variants.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::publish {
namespace {

// A wheel with a bad name is reported, but any other archive may lie there.
bool may_be_adopted(const std::string& key) {
  return key.ends_with(".whl") || (is_index_file_name(key) && packaging::try_parse_distribution_name(key));
}

class Rebuilder {
 public:
  Rebuilder(store::Store& store, bool dry_run) : store_(store), dry_run_(dry_run) {}

  // Unlisting and adopting are separate commits, because a commit may do only one of the two.
  std::optional<Change> unlist_lost(IndexSnapshot& index) {
    list_objects();
    Projects projects = index.all_projects();
    if (projects.empty() &&
        std::ranges::none_of(objects_, [](const auto& item) { return may_be_adopted(item.first); })) {
      throw Error("there are no wheels at " + store_.locate(), "check the address: the wheels must lie directly in it");
    }
    if (!offered_) offered_ = offered_files(store_, projects_in_store());
    mend_metadata(projects);
    std::map<std::string, std::string> lost;
    for (IndexFile& file : all_files(projects)) {
      const auto fault = file.is_listed() ? damage_of(file) : std::nullopt;
      if (!fault) continue;
      lost[file.name] = file.name + *fault;
      file.listings.clear();
    }
    if (!lost.empty()) {
      const auto fault_of = [&](const IndexFile& file) {
        return new_fault(file, lookup_in(index.all_projects()), lookup_in(projects));
      };
      lost.merge(drop_uninstallable(projects, fault_of, [](const IndexFile&) { return true; }));
    }
    result.unlisted = lost;
    history_is_lost_ |= index.has_lost_history();
    if (lost.empty()) return std::nullopt;
    const Strings names = mapped(lost, [](const auto& entry) { return entry.first; });
    for (const auto& [project, files] : projects) index.edit(project);
    return Change{{.action = "rebuild", .summary = "unlisted " + count_of(names.size(), "file")},
                  index.set_listed(names, false),
                  history_is_lost_};
  }

  std::optional<Change> adopt_unknown(IndexSnapshot& index) {
    list_objects();
    Projects projects = index.all_projects();
    read_unknown_wheels(projects);
    result.ignored = unreadable_;
    ignore_links_to_elsewhere(projects);
    Strings new_projects;
    for (const auto& [name, file] : readable_) {
      if (!projects.contains(file.wheel.project())) add_unique(new_projects, file.wheel.project());
    }
    // Ask before the serial is raised: a new project's pages may come from another index, and say nothing about this
    // one.
    history_is_lost_ |= index.has_lost_history();
    index.raise_serial_above_pages(new_projects);
    std::set<std::string> candidates;
    const std::map<std::string, std::string> origins = noted_origins(store_);
    // Of two variants that disagree, the one that users could install stays.
    Strings names = mapped(readable_, [](const auto& item) { return item.first; });
    std::ranges::stable_partition(names, [&](const std::string& name) { return offered_->contains(name); });
    for (const std::string& name : names) {
      IndexFile file = readable_.at(name);
      Files& files = projects[file.wheel.project()];
      if (find_file(files, name) != nullptr) continue;
      if (const auto conflict = variant_conflict(files, file)) {
        result.ignored[name] = *conflict;
        continue;
      }
      file.listings = {index.next_serial()};
      if (origins.contains(file.sha256)) file.origin = origins.at(file.sha256);
      insert_file(files, std::move(file));
      candidates.insert(name);
    }
    for (IndexFile& file : all_files(projects)) {
      if (!file.yanked && (history_is_lost_ || candidates.contains(file.name)))
        file.yanked = value_or(*offered_, file.name);
    }
    drop_unfit(projects, candidates);
    result.adopted = filtered(candidates, [&](const std::string& name) { return !result.ignored.contains(name); });

    DependencyGraph graph;
    for (auto& [project, files] : projects) {
      std::erase_if(files, [&](const IndexFile& file) {
        return result.ignored.contains(file.name) && candidates.contains(file.name);
      });
      if (files.empty() && !index.state().projects.contains(project)) continue;
      graph.try_emplace(project);
      for (const IndexFile& file : files) {
        if (file.is_listed()) add_to_graph(graph, file);
      }
      index.edit(project) = std::move(files);
    }
    return Change{{.action = "rebuild", .summary = "adopted " + count_of(result.adopted.size(), "file")},
                  dependency_levels(graph),
                  history_is_lost_};
  }

  RebuildResult result;

 private:
  void list_objects() {
    objects_.clear();
    for (const store::ObjectInfo& object : store_.list("")) objects_[object.key] = object;
  }

  std::set<std::string> projects_in_store() const {
    std::set<std::string> projects;
    for (const auto& [key, object] : objects_) {
      if (const auto wheel = packaging::try_parse_distribution_name(key)) projects.insert(wheel->project());
    }
    return projects;
  }

  std::optional<std::string> damage_of(const IndexFile& file) const {
    const auto object = objects_.find(file.name);
    if (object == objects_.end()) return " is missing";
    if (object->second.size != file.size) return " has another size than it was published with";
    if (altered_.contains(file.name)) return " has other content than it was published with";
    return std::nullopt;
  }

  // Writes each .metadata file anew that is missing or is not what the state says, if its wheel is.
  void mend_metadata(const Projects& projects) {
    const auto is_unchecked = [&](const IndexFile& file) {
      return file.is_listed() && !file.is_sdist() && !damage_of(file) && metadata_checked_.insert(file.name).second;
    };
    const auto files = filtered(all_files(projects), is_unchecked, [](const IndexFile& file) { return &file; });
    parallel_for(files.size(), store::store_threads, [&](size_t i) {
      const IndexFile& file = *files[i];
      const std::string key = layout::metadata_of(file.name);
      if (store_.hash(key) == file.metadata_sha256) return;
      const TempDir scratch;
      const fs::path path = store_.fetch(file.name, scratch.path());
      const bool is_intact = file_sha256_hex(path) == file.sha256;
      if (is_intact && !dry_run_) store_.put_text(key, describe_wheel_unhashed(path, file.name).metadata);
      const std::scoped_lock lock(mutex_);
      if (is_intact) {
        result.restored.push_back(key);
      } else {
        altered_.insert(file.name);
      }
    });
  }

  void read_unknown_wheels(const Projects& projects) {
    std::set<std::string> known;
    for (const IndexFile& file : all_files(projects)) known.insert(file.name);
    std::vector<const store::ObjectInfo*> wanted;
    uint64_t bytes = 0;
    for (const auto& [key, object] : objects_) {
      if (!may_be_adopted(key) || known.contains(key) || readable_.contains(key) || unreadable_.contains(key)) continue;
      wanted.push_back(&object);
      bytes += object.size;
    }
    console::Progress progress("Reading wheels", bytes);
    parallel_for(wanted.size(), 4, [&](size_t i) {
      read_wheel(*wanted[i]);
      progress.advance(wanted[i]->size);
    });
  }

  void read_wheel(const store::ObjectInfo& object) {
    const TempDir scratch;
    const fs::path path = store_.fetch(object.key, scratch.path());
    WheelFile wheel;
    try {
      wheel = describe_wheel(path, object.key);
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex_);
      unreadable_[object.key] = error.what();
      return;
    }
    const std::string key = layout::metadata_of(object.key);
    if (!dry_run_ && !wheel.sdist && (!objects_.contains(key) || store_.hash(key) != wheel.entry.metadata_sha256))
      store_.put_text(key, wheel.metadata);
    wheel.entry.upload_time = object.time;
    const std::scoped_lock lock(mutex_);
    readable_[object.key] = std::move(wheel.entry);
  }

  void ignore_links_to_elsewhere(const Projects& projects) {
    std::set<std::string> known;
    for (const IndexFile& file : all_files(projects)) known.insert(file.name);
    for (const auto& [name, yanked] : *offered_) {
      if (known.contains(name) || name.ends_with(variants_suffix) || (may_be_adopted(name) && objects_.contains(name)))
        continue;
      result.ignored[name] = name + " was on a page, but is no wheel or .tar.gz that lies directly in the index";
    }
  }

  // A wheel that a page has offered stays if anyone can install it. Any other must be fit to publish, and do no harm.
  void drop_unfit(Projects& projects, const std::set<std::string>& candidates) {
    const auto was_offered = [&](const IndexFile& file) { return offered_->contains(file.name); };
    const auto fault_of = [&](const IndexFile& file) {
      return candidates.contains(file.name) ? unresolved_pin(file, lookup_in(projects)) : std::nullopt;
    };
    std::set<std::string> newcomers = candidates;
    std::erase_if(newcomers, [&](const std::string& name) { return offered_->contains(name); });
    for (bool is_settled = false; !is_settled;) {
      result.ignored.merge(drop_uninstallable(projects, fault_of, was_offered));
      auto harmful = drop_harmful(projects, newcomers);
      is_settled = harmful.empty();
      result.ignored.merge(harmful);
    }
  }

  store::Store& store_;
  bool dry_run_;
  std::map<std::string, store::ObjectInfo> objects_;
  std::mutex mutex_;
  // Kept from one attempt at a commit to the next.
  std::map<std::string, IndexFile> readable_;
  std::map<std::string, std::string> unreadable_;
  std::optional<OfferedFiles> offered_;
  std::set<std::string> metadata_checked_;
  std::set<std::string> altered_;
  bool history_is_lost_ = false;
};

}  // namespace

RebuildResult rebuild(store::Store& store, bool dry_run) {
  Rebuilder rebuilder(store, dry_run);
  // A dry run comes first, so that nothing is written to a mistyped address.
  const auto plan_only = [&](IndexSnapshot& index) {
    rebuilder.unlist_lost(index);
    if (dry_run) rebuilder.adopt_unknown(index);
  };
  read_index(store, plan_only, true);
  if (!dry_run) {
    if (!rebuilder.result.unlisted.empty())
      change_index(store, [&](IndexSnapshot& index) { return rebuilder.unlist_lost(index); }, true);
    change_index(store, [&](IndexSnapshot& index) { return rebuilder.adopt_unknown(index); }, true);
  }
  std::ranges::sort(rebuilder.result.restored);
  return rebuilder.result;
}

}  // namespace wheelyard::publish
