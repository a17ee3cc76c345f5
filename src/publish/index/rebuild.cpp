#include <algorithm>
#include <mutex>

#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "publish/dependency_levels.hpp"
#include "publish/index/transaction.hpp"
#include "publish/index/upkeep.hpp"
#include "publish/layout.hpp"
#include "publish/origin_note.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::publish {
namespace {

class Rebuilder {
 public:
  Rebuilder(store::Store& store, bool dry_run) : store_(store), dry_run_(dry_run) {}

  // Unlisting and adopting are separate commits, because a commit may do only one of the two.
  std::optional<Change> unlist_lost(IndexSnapshot& index) {
    list_objects();
    Projects projects = index.all_projects();
    if (projects.empty() &&
        std::ranges::none_of(objects_, [](const auto& item) { return item.first.ends_with(".whl"); })) {
      throw Error("there are no wheels at " + store_.locate(), "check the address: the wheels must lie directly in it");
    }
    std::map<std::string, std::string> lost;
    for (const IndexFile& file : all_files(projects)) {
      const auto object = objects_.find(file.name);
      if (!file.is_listed() || (object != objects_.end() && object->second.size == file.size)) continue;
      lost[file.name] =
          file.name + (object == objects_.end() ? " is missing" : " has another size than it was published with");
    }
    if (!lost.empty()) {
      const std::set<std::string> resolved = resolving_files(projects);
      for (IndexFile& file : all_files(projects)) {
        if (lost.contains(file.name)) file.listings.clear();
      }
      lost.merge(drop_unresolved(projects, resolved));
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
    read_wheels(projects);
    result.ignored = unreadable_;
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
    for (auto [name, file] : readable_) {
      Files& files = projects[file.wheel.project()];
      if (find_file(files, name) != nullptr) continue;
      file.listings = {index.next_serial()};
      if (origins.contains(file.sha256)) file.origin = origins.at(file.sha256);
      insert_file(files, std::move(file));
      candidates.insert(name);
    }
    result.ignored.merge(drop_unresolved(projects, candidates));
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

  // Reads the wheels that the state does not know, and those whose .metadata is missing.
  void read_wheels(const Projects& projects) {
    std::map<std::string, const IndexFile*> known;
    for (const IndexFile& file : all_files(projects)) known[file.name] = &file;
    std::vector<const store::ObjectInfo*> wanted;
    uint64_t bytes = 0;
    for (const auto& [key, object] : objects_) {
      if (!key.ends_with(".whl") || readable_.contains(key) || unreadable_.contains(key)) continue;
      if (known.contains(key) && (!known[key]->is_listed() || objects_.contains(layout::metadata_of(key)))) continue;
      wanted.push_back(&object);
      bytes += object.size;
    }
    console::Progress progress("Reading wheels", bytes);
    parallel_for(wanted.size(), 4, [&](size_t i) {
      read_wheel(*wanted[i], known.contains(wanted[i]->key));
      progress.advance(wanted[i]->size);
    });
  }

  void read_wheel(const store::ObjectInfo& object, bool is_known) {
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
    if (!dry_run_ && (!objects_.contains(key) || store_.hash(key) != wheel.entry.metadata_sha256))
      store_.put_text(key, wheel.metadata);
    wheel.entry.upload_time = object.time;
    const std::scoped_lock lock(mutex_);
    if (is_known) result.restored.push_back(key);
    readable_[object.key] = std::move(wheel.entry);
  }

  store::Store& store_;
  bool dry_run_;
  std::map<std::string, store::ObjectInfo> objects_;
  std::mutex mutex_;
  // Kept from one attempt at a commit to the next.
  std::map<std::string, IndexFile> readable_;
  std::map<std::string, std::string> unreadable_;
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
