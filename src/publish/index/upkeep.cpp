#include "publish/index/upkeep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "publish/floors.hpp"
#include "publish/index/retention.hpp"
#include "publish/index/transaction.hpp"
#include "publish/index/variants_writer.hpp"
#include "publish/layout.hpp"
#include "publish/origin_note.hpp"
#include "publish/variants.hpp"

namespace wheelyard::publish {
namespace {

void apply_plan(store::Store& store, bool dry_run, const ChangePlanner& plan) {
  if (dry_run) {
    read_index(store, [&](IndexSnapshot& index) {
      index.require_state();
      plan(index);
    });
  } else {
    // Check first that there is an index, so that nothing is written to a mistyped address.
    IndexSnapshot(store).require_state();
    change_index(store, plan);
  }
}

Strings expired_files(const Projects& projects, int64_t cutoff) {
  const auto has_expired = [&](const IndexFile& file) {
    return !file.is_listed() && !file.deleted && file.unlisted_time <= cutoff;
  };
  return filtered(all_files(projects), has_expired, &IndexFile::name);
}

// The keys of the locks that neither a commit nor a file names. A recent one stays, since its publish may still be
// running.
Strings unused_locks(store::Store& store, IndexSnapshot& index, int64_t cutoff) {
  constexpr int64_t longest_publish_seconds = int64_t{24} * 3600;
  std::set<std::string> used;
  for (const Commit& commit : index.state().log) used.insert(layout::lock(commit.lock));
  for (const IndexFile& file : all_files(index.all_projects())) {
    if (!file.deleted) used.insert(layout::lock(file.lock));
  }
  const auto is_unused = [&](const store::ObjectInfo& lock) {
    return !used.contains(lock.key) && lock.time < std::min(cutoff, unix_now() - longest_publish_seconds);
  };
  return filtered(store.list(layout::locks), is_unused, &store::ObjectInfo::key);
}

// Deletes the files that the state marks as deleted, unused locks, and what killed writers left behind. Returns the
// number of locks.
size_t delete_unused_objects(store::Store& store, int64_t cutoff) {
  Strings to_delete;
  size_t locks = 0;
  std::set<std::string> known;
  std::map<std::string, packaging::WheelName> of_deleted_variants;  // by the key of their variants file
  read_index(store, [&](IndexSnapshot& index) {
    to_delete = unused_locks(store, index, cutoff);
    locks = to_delete.size();
    const auto keys = store.sizes_in("");
    known.clear();
    for (const IndexFile& file : all_files(index.all_projects())) {
      known.insert(file.name);
      if (file.deleted && !file.wheel.variant.empty() && keys.contains(variants_key(file.wheel)))
        of_deleted_variants.try_emplace(variants_key(file.wheel), file.wheel);
      for (const std::string& key : {file.name, layout::metadata_of(file.name)}) {
        if (file.deleted && keys.contains(key)) to_delete.push_back(key);
      }
    }
    const IndexState& state = index.state();
    for (const store::ObjectInfo& object : store.list(layout::shards)) {
      // A shard with a later serial may belong to a commit that is under way.
      const auto shard = ShardName::parse(object.key.substr(layout::shards.size()));
      if (!shard || shard->serial > state.serial()) continue;
      const auto current = state.projects.find(shard->project);
      if (current == state.projects.end() || current->second.shard != shard->to_string())
        to_delete.push_back(object.key);
    }
  });
  append(to_delete, unneeded_origin_notes(store, known, cutoff));
  parallel_for(to_delete.size(), store::store_threads, [&](size_t i) { store.remove(to_delete[i]); });
  for (const auto& [key, wheel] : of_deleted_variants) update_variants_file(store, wheel);
  return locks;
}

}  // namespace

PruneResult prune(store::Store& store, const PruneOptions& options) {
  const auto cutoff = [&] { return unix_now() - static_cast<int64_t>(std::min<uint64_t>(options.grace, unix_now())); };
  PruneResult result;
  apply_plan(store, options.dry_run, [&](IndexSnapshot& index) -> std::optional<Change> {
    result.unlisted = plan_prune(index.all_projects(), options.keep);
    const Change change{{.action = "prune", .summary = summarize_files(result.unlisted)},
                        index.set_listed(result.unlisted, false)};
    result.deleted = expired_files(index.all_projects(), cutoff());
    return result.unlisted.empty() ? std::nullopt : std::optional(change);
  });
  if (options.dry_run) return result;

  // Mark a file as deleted in the state before deleting it from the store, so that no rollback can list it in between.
  if (!result.deleted.empty()) {
    change_index(store, [&](IndexSnapshot& index) -> std::optional<Change> {
      result.deleted = expired_files(index.all_projects(), cutoff());
      for (const std::string& name : result.deleted) index.edit_file(name).deleted = true;
      if (result.deleted.empty()) return std::nullopt;
      return Change{{.action = "delete", .summary = summarize_files(result.deleted)}};
    });
  }
  result.deleted_locks = delete_unused_objects(store, cutoff());
  result.aborted_uploads = store.abort_uploads("", cutoff());
  return result;
}

YankResult yank(store::Store& store, const Strings& selectors, const std::optional<std::string>& reason, bool dry_run) {
  YankResult result;
  apply_plan(store, dry_run, [&](IndexSnapshot& index) -> std::optional<Change> {
    result = {};
    const std::vector<const IndexFile*> selected = select_files(index.all_projects(), selectors);
    Strings projects;
    for (const IndexFile* file : selected) {
      if (file->yanked == reason) continue;
      index.edit_file(file->name).yanked = reason;
      result.changed.push_back(file->name);
      add_unique(projects, file->wheel.project());
    }
    const std::set<const IndexFile*> chosen(selected.begin(), selected.end());
    const auto is_chosen = [&](const IndexFile* file) { return chosen.contains(file); };
    for (const IndexFile& file : all_files(index.all_projects())) {
      if (!reason || !file.is_listed() || file.yanked) continue;
      if (std::ranges::any_of(pinned_files(file, index.lookup()), is_chosen)) result.dependants.push_back(file.name);
      const auto was_met = [&](const UnmetFloor& floor) {
        return std::ranges::any_of(selected, [&](const IndexFile* yanked) { return floor.is_met_by(*yanked); });
      };
      if (std::ranges::any_of(unmet_floors(file, index.lookup()), was_met)) result.stranded.push_back(file.name);
    }
    if (result.changed.empty()) return std::nullopt;
    return Change{{.action = reason ? "yank" : "unyank", .summary = summarize_files(result.changed)}, {projects}};
  });
  return result;
}

RollbackPlan rollback(store::Store& store, uint64_t serial, bool dry_run) {
  RollbackPlan done;
  // A commit either lists or unlists, so a rollback takes two commits, or more if another writer commits in between.
  for (bool finished = false; !finished;) {
    RollbackPlan step;
    apply_plan(store, dry_run, [&](IndexSnapshot& index) -> std::optional<Change> {
      const IndexState& state = index.state();
      if (serial == 0 || serial > state.serial()) {
        throw UsageError(fmt::format("the index has no change {}; the latest is {}", serial, state.serial()),
                         "`wheelyard index list --history` shows the changes");
      }
      if (serial < state.history_start) {
        throw Error(
            fmt::format("cannot roll back to change {}: what was listed then is no longer known", serial),
            fmt::format("choose change {}, which rebuilt a damaged state, or a later one", state.history_start));
      }
      const auto sizes = store.sizes_in("");
      step = plan_rollback(index.all_projects(), serial, [&](const IndexFile& file) {
        return sizes.contains(file.name) && sizes.at(file.name) == file.size &&
               (file.is_listed() || file.is_sdist() || !file.was_listed_at(serial) ||
                store.hash(layout::metadata_of(file.name)) == file.metadata_sha256);
      });
      finished = dry_run || step.relist.empty();
      if (!finished) step.unlist.clear();
      const Strings& names = finished ? step.unlist : step.relist;
      if (names.empty()) return std::nullopt;
      const std::string summary =
          fmt::format("to {}, {} {}", serial, finished ? "unlisting" : "listing", summarize_files(names));
      return Change{{.action = "rollback", .summary = summary, .back_to = serial}, index.set_listed(names, !finished)};
    });
    append(done.relist, step.relist);
    done.unlist = step.unlist;
  }
  return done;
}

}  // namespace wheelyard::publish
