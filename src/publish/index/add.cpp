#include "publish/index/add.hpp"

#include <algorithm>
#include <future>

#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "publish/floors.hpp"
#include "publish/index/plans.hpp"
#include "publish/index/transaction.hpp"
#include "publish/layout.hpp"
#include "publish/origin_note.hpp"
#include "publish/pages.hpp"

namespace wheelyard::publish {
namespace {

class IndexAddition {
 public:
  IndexAddition(store::Store& store, std::vector<IncomingWheel> wheels, const AddOptions& options)
      : store_(store), options_(options) {
    for (IncomingWheel& wheel : wheels) items_.push_back({std::move(wheel)});
  }

  PublishResult run() {
    parallel_for(items_.size(), store::store_threads,
                 [&](size_t i) { items_[i].object = store_.stat(items_[i].wheel.entry.name); });
    read_index(store_, [&](IndexSnapshot& index) {
      check_pages_are_ours(index);
      const auto projects =
          mapped(items_, [&](const Item& item) { return index.lookup()(item.wheel.entry.wheel.project()); });
      parallel_for(items_.size(), store::store_threads, [&](size_t i) { examine(items_[i], index, projects[i]); });
      plan(index);
    });
    if (options_.dry_run) return result_;
    store_.check_writable();
    upload_all();
    const uint64_t serial = change_index(store_, [&](IndexSnapshot& index) { return list_all(index); });
    result_.serial = serial;
    remove_abandoned_drafts(store_);
    parallel_for(items_.size(), store::store_threads, [&](size_t i) {
      if (result_.files[i].status != Outcome::Status::skipped) items_[i].note.remove(store_);
    });
    return result_;
  }

 private:
  struct Item {
    IncomingWheel wheel;
    std::optional<store::ObjectInfo> object;   // what the store held under its name at the start
    std::optional<std::string> stored_sha256;  // the SHA-256 of what the store holds under its name now
    OriginNote note;
    bool is_lost = false;   // it is listed, but its bytes have gone missing, or its metadata is damaged
    bool is_ready = false;  // its bytes and metadata are in the store

    bool name_is_taken() const { return stored_sha256 && *stored_sha256 != wheel.entry.sha256; }
  };

  void check_pages_are_ours(IndexSnapshot& index) const {
    if (!index.stored_state()) index.pages_are_current();
    std::set<std::string> new_projects;
    for (const Item& item : items_) new_projects.insert(item.wheel.entry.wheel.project());
    for (const std::string& project : new_projects) {
      const auto page = index.state().projects.contains(project) ? std::nullopt
                                                                 : store_.get(layout::html_of(project), page_head_size);
      if (!page) continue;
      index.throw_if_stale();
      throw Error(store_.locate(layout::html_of(project)) +
                      " is no page of this index, and publishing would hide what it lists",
                  "remove it, or adopt the wheels that are there with: wheelyard index rebuild " +
                      shell_quote(store_.locate()));
    }
  }

  static void hash_if_needed(Item& item) {
    if (item.wheel.entry.sha256.empty()) item.wheel.entry.sha256 = item.wheel.open({}).hash();
  }

  // Finds out what the store already holds under the wheel's name. `files` are its project's, or null for a new
  // project.
  void examine(Item& item, const IndexSnapshot& index, const Files* files) const {
    const IndexFile* known = files == nullptr ? nullptr : find_file(*files, item.wheel.entry.name);
    const bool is_listed = known != nullptr && known->is_listed();
    // Another publisher may have sent it in the meantime.
    if (is_listed && !item.object) item.object = store_.stat(known->name);
    if (item.object && !item.stored_sha256) item.stored_sha256 = hash_of_stored(*item.object, known);
    if (item.stored_sha256 || (files != nullptr && find_equivalent(*files, item.wheel.entry) != nullptr))
      hash_if_needed(item);
    if (known == nullptr) adopt_stored_copy(item);
    // Another publisher may just have listed that file and removed its origin note. If so, start again.
    if (known == nullptr && item.name_is_taken()) index.throw_if_stale();
    item.is_lost = is_listed && !item.stored_sha256 && known->sha256 == item.wheel.entry.sha256;
    // Do not report a wheel as published while users would fail to install it.
    if (is_listed && !item.is_lost && item.stored_sha256 != known->sha256) {
      index.throw_if_stale();
      throw damaged_package(store_.locate(known->name), item.stored_sha256.has_value(),
                            "or run `wheelyard index rebuild` and publish under a new version or build tag");
    }
    if (!is_listed || item.is_lost || known->is_sdist() ||
        store_.hash(layout::metadata_of(known->name)) == known->metadata_sha256)
      return;
    item.is_lost = known->sha256 == item.wheel.entry.sha256;
    if (item.is_lost) return;
    index.throw_if_stale();
    throw Error(store_.locate(layout::metadata_of(known->name)) + " is missing or damaged",
                "run: wheelyard index rebuild " + shell_quote(store_.locate()));
  }

  // A large wheel that the index knows is not downloaded just to hash it. `index verify --deep` does that.
  std::optional<std::string> hash_of_stored(const store::ObjectInfo& object, const IndexFile* known) const {
    if (!object.sha256.empty()) return object.sha256;
    const bool is_trusted = known != nullptr && known->size == object.size && object.size > large_wheel_size;
    return is_trusted && !store_.local_path(object.key) ? known->sha256 : store_.hash(object.key);
  }

  // If the store holds other bytes under this name that were built from the same inputs, publishes those instead of
  // ours.
  void adopt_stored_copy(Item& item) const {
    const FileOrigin origin = options_.origin_of(item.wheel.entry.name);
    if (!item.name_is_taken() || !OriginNote{origin.accepted, *item.stored_sha256}.is_in(store_)) return;
    const TempDir scratch;
    WheelFile stored_copy = describe_wheel(store_.fetch(item.wheel.entry.name, scratch.path()));
    stored_copy.entry.origin = origin.stored;
    item.wheel = {stored_copy.entry, [stored_copy](const fs::path&) { return stored_copy; }};
  }

  void plan(IndexSnapshot& index) {
    Files files;
    std::set<std::string> blocked;
    for (const Item& item : items_) {
      files.push_back(item.wheel.entry);
      if (item.name_is_taken()) blocked.insert(item.wheel.entry.name);
    }
    result_ = plan_addition(index.lookup(), files, blocked, options_);
  }

  bool stores_lock() const { return options_.lock && result_.count(Outcome::Status::skipped) == 0; }

  void upload_all() {
    constexpr unsigned files_at_once = 4;
    console::Progress progress("Uploading", result_.bytes_to_upload());
    parallel_for(items_.size(), files_at_once, [&](size_t i) {
      if (result_.files[i].uploads() || items_[i].is_lost) upload(items_[i], progress);
      hash_if_needed(items_[i]);
    });
    options_.throw_if_check_failed(true);
    // The lock is written even if it is there already, because `prune` deletes an old lock that no commit names yet.
    if (stores_lock()) store_.put_text(layout::lock(options_.lock->id), options_.lock->text);
  }

  void upload(Item& item, console::Progress& progress) const {
    const TempDir scratch;
    WheelFile wheel = item.wheel.open(scratch.path());
    if (!item.stored_sha256) send(item, wheel, progress);
    item.note = {item.wheel.entry.origin, item.wheel.entry.sha256};
    adopt_stored_copy(item);
    if (item.name_is_taken()) return;
    if (item.wheel.entry.sha256 != item.note.sha256) wheel = item.wheel.open(scratch.path());
    options_.throw_if_check_failed(true);
    if (!wheel.sdist) store_.put_text(layout::metadata_of(wheel.entry.name), wheel.metadata);
    item.is_ready = true;
  }

  void send(Item& item, const WheelFile& wheel, console::Progress& progress) const {
    IndexFile& entry = item.wheel.entry;
    std::future<std::string> hashed;
    if (entry.sha256.empty()) hashed = std::async(std::launch::async, [&] { return wheel.hash(); });
    const auto advance = [&](uint64_t bytes) {
      options_.throw_if_check_failed(false);
      progress.advance(bytes);
    };
    const auto before_commit = [&] {
      if (hashed.valid()) entry.sha256 = hashed.get();
      options_.throw_if_check_failed(true);
      wheel.stamp.require_unchanged();
      OriginNote{entry.origin, entry.sha256}.write(store_, entry.name);
    };
    const auto other = store_.put_new(entry.name, InputFile(wheel.path),
                                      {.sha256 = entry.sha256, .progress = advance, .before_commit = before_commit});
    if (hashed.valid()) entry.sha256 = hashed.get();
    item.stored_sha256 = other.value_or(entry.sha256);
  }

  // Records the inputs with which this cell takes the published file for its own, unless it has before.
  static bool note_build(IndexSnapshot& index, const IndexFile& entry, const FileOrigin& origin) {
    if (origin.note.empty()) return false;
    const Files& files = *index.lookup()(entry.wheel.project());
    const IndexFile* same_name = find_file(files, entry.name);
    const IndexFile& published = same_name != nullptr ? *same_name : *find_equivalent(files, entry);
    if (published.builds.contains(origin.cell)) return false;
    index.edit_file(published.name).builds[origin.cell] = origin.note;
    return true;
  }

  std::optional<Change> list_all(IndexSnapshot& index) {
    plan(index);
    Strings names;
    bool has_new_note = false;
    for (size_t i = 0; i < items_.size(); ++i) {
      IndexFile entry = items_[i].wheel.entry;
      const FileOrigin origin = options_.origin_of(entry.name);
      if (result_.files[i].status == Outcome::Status::present) has_new_note |= note_build(index, entry, origin);
      if (!result_.files[i].uploads()) continue;
      if (!origin.note.empty()) entry.builds[origin.cell] = origin.note;
      if (!items_[i].is_ready)
        throw Error("the index changed while " + entry.name + " was being published", "run the command again");
      entry.upload_time = unix_now();
      entry.lock = stores_lock() ? options_.lock->id : "";
      names.push_back(entry.name);
      Files& files = index.edit(entry.wheel.project());
      insert_file(files, std::move(entry));
    }
    Commit commit{.action = options_.action, .summary = summarize_files(names)};
    if (stores_lock()) {
      commit.lock = options_.lock->id;
      commit.cell = options_.lock->cell;
    }
    // Even if another cell has published the same wheels, commit once to record that this cell passed with this lock.
    const auto has_same_lock_and_cell = [&](const Commit& old) {
      return old.lock == commit.lock && old.cell == commit.cell;
    };
    const bool has_new_lock = !commit.lock.empty() && std::ranges::none_of(index.state().log, has_same_lock_and_cell);
    if (names.empty() && !has_new_note && !has_new_lock) return std::nullopt;
    return Change{commit, index.set_listed(names, true)};
  }

  store::Store& store_;
  const AddOptions& options_;
  std::vector<Item> items_;
  PublishResult result_;
};

}  // namespace

PublishResult add_to_index(store::Store& store, std::vector<IncomingWheel> wheels, const AddOptions& options) {
  return IndexAddition(store, std::move(wheels), options).run();
}

PublishResult promote(store::Store& from, store::Store& to, const Strings& selectors, AddOptions options) {
  Files entries;
  read_index(from, [&](IndexSnapshot& index) {
    index.require_state();
    const auto selected =
        filtered(select_files(index.all_projects(), selectors), [](const IndexFile* file) { return !file->yanked; });
    if (selected.empty()) throw Error("all of the selected wheels are yanked", "`index yank --undo` takes that back");
    std::set<const IndexFile*> files = with_pinned_files(selected, index.lookup());
    const auto has_floor = [](const IndexFile* file) { return std::ranges::any_of(*file->requirements, is_floor); };
    if (std::ranges::any_of(files, has_floor)) {
      Projects theirs;
      read_index(to, [&](IndexSnapshot& destination) {
        if (const Files* torch = destination.lookup()("torch")) theirs["torch"] = *torch;
      });
      add_matches_of_floors(files, index.lookup(), lookup_in(theirs));
    }
    entries = mapped(files, [](const IndexFile* file) { return *file; });
  });
  std::ranges::sort(entries, {}, &IndexFile::name);

  std::vector<IncomingWheel> wheels;
  for (IndexFile& entry : entries) {
    const auto open = [&from, name = entry.name, sha256 = entry.sha256](const fs::path& scratch) {
      WheelFile wheel = describe_wheel(from.fetch(name, scratch));
      if (wheel.entry.sha256 != sha256) {
        throw Error(from.locate(name) + " does not have the SHA-256 that its index lists",
                    "see: wheelyard index verify --deep");
      }
      return wheel;
    };
    entry.listings.clear();
    // In a promotion, only identical bytes count as already published.
    entry.origin.clear();
    entry.builds.clear();
    wheels.push_back({std::move(entry), open});
  }
  options.action = "promote";
  return add_to_index(to, std::move(wheels), options);
}

std::optional<GreenLock> last_published_lock(store::Store& store, const Strings& cells) {
  const IndexSnapshot index(store);
  const Commit* commit = index.state().last_green(cells);
  if (commit == nullptr) return std::nullopt;
  const auto lock = store.get(layout::lock(commit->lock));
  if (!lock) throw Error("the index is damaged: " + store.locate(layout::lock(commit->lock)) + " is missing");
  return GreenLock{lock->bytes, commit->time};
}

}  // namespace wheelyard::publish
