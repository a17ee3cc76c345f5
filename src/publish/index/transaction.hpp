#pragma once

// How an index changes, with any number of writers, any of which may die at any moment.
//
// A writer reads the state, writes new shards under names of its own, and replaces the state if it is still the one
// that was read. That commits the change. It then writes the pages, in the order that the state lists, and the root
// page last. Every page bears the serial of its state and is only ever replaced, conditionally, by one with a higher
// serial.
//
// Before committing, a writer completes the pages of the commit before, if the root page shows that its author has not.
// So the pages lag by at most one commit. A commit only lists files, dependencies first, or only unlists them,
// dependants first: whichever of its pages have been written, what they offer installs.

#include <atomic>
#include <functional>
#include <optional>
#include <set>

#include "publish/index/state.hpp"
#include "publish/pins.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

// Thrown when a later commit has made a snapshot useless. `read_index` and `change_index` start again.
struct Superseded {};

struct Change {
  Commit commit;                // its serial, id and time are filled in
  std::vector<Strings> waves;   // the projects whose pages to write
  bool starts_history = false;  // see State::history_start
};

// An index as of one state, with the edits that are to become the next.
class Snapshot {
 public:
  // `salvage` takes what can be read of a damaged index, or of none.
  explicit Snapshot(store::Store& store, bool salvage = false);

  store::Store& store() const { return store_; }
  const State& state() const { return state_; }
  // Whether salvaging found the state or a shard missing, damaged, or older than the pages.
  bool has_lost_history() const { return lost_shard_ || state_.log.empty() || serial_floor_ > state_.serial(); }
  // Throws unless the index exists.
  void require_state() const;
  // Throws Superseded if the state has changed since.
  void check_current() const;

  // Projects are read when first asked for.
  Lookup lookup();
  const Projects& all_projects();
  Files& edit(const std::string& project);
  // Lists or unlists the files, and returns their projects in the order in which to write the pages.
  std::vector<Strings> set_listed(const Strings& file_names, bool listed);
  uint64_t next_serial() const { return std::max(state_.serial(), serial_floor_) + 1; }
  // Raises the next serial above those of these projects' pages, which may have outlived the state that they show.
  void outdate_pages(const Strings& projects);

  // Whether the pages show this state. Throws if they are not this index's own.
  bool pages_are_current() const;
  void write_pages();
  // False if another writer came first.
  bool commit(const Change& change);
  const std::optional<store::Object>& stored_state() const { return stored_; }

 private:
  enum class Race { won, lost, open };

  Files read_shard(const std::string& project) const;
  void salvage_projects();
  void write_page(const std::string& key, const std::string& text) const;
  Race replace_state(const State& next) const;

  store::Store& store_;
  std::optional<store::Object> stored_;
  State state_;
  Projects projects_;
  std::set<std::string> edited_;
  uint64_t serial_floor_ = 0;
  std::atomic<bool> lost_shard_ = false;
};

// Calls `body` until it has seen one consistent state.
void read_index(store::Store& store, const std::function<void(Snapshot&)>& body);

// Calls `plan`, which edits the snapshot and describes the change, until that is committed; then writes the pages.
// Returns the new serial, or 0 if `plan` found nothing to do. Either way the pages end up current.
uint64_t change_index(store::Store& store, const std::function<std::optional<Change>(Snapshot&)>& plan,
                      bool salvage = false);

}  // namespace wheelyard::publish
