#pragma once

// How an index changes safely with any number of writers, any of which may die at any moment.
//
// A writer reads the state, writes new shards under unique names, and replaces the state if it is still the one that it
// read. That commits the change. It then writes the pages in the order that the state gives, and the root page last.
// Every page holds the serial of its state, and a conditional write replaces it only by a page with a higher serial.
//
// If the root page shows that the previous commit's pages are unfinished, a writer finishes them before it commits. So
// the pages are at most one commit behind. A commit either lists files, dependencies first, or unlists them, dependants
// first. So however many of its pages have been written, everything that they offer can be installed.

#include <atomic>
#include <functional>
#include <optional>
#include <set>

#include "publish/index/state.hpp"
#include "publish/pins.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

// Thrown when another writer has committed since a snapshot was read. `read_index` and `change_index` then start again.
struct StaleSnapshot {};

struct Change {
  Commit commit;                    // `commit` fills in its serial, id and time
  std::vector<Strings> page_order;  // the projects whose pages to write
  bool starts_history = false;      // see IndexState::history_start
};

// An index as of one state, with the edits that are to become the next.
class IndexSnapshot {
 public:
  // With `salvage`, it reads what it can of an index that is damaged or has no state.
  explicit IndexSnapshot(store::Store& store, bool salvage = false);

  const IndexState& state() const { return state_; }
  // Whether salvaging found the state or a shard missing, damaged, or older than the pages.
  bool has_lost_history() const { return lost_shard_ || state_.log.empty() || serial_floor_ > state_.serial(); }
  // Throws unless the index exists.
  void require_state() const;
  // Throws StaleSnapshot if the state has changed since.
  void throw_if_stale() const;

  // Projects are read when first asked for.
  Lookup lookup();
  const Projects& all_projects();
  Files& edit(const std::string& project);
  IndexFile& edit_file(const std::string& name);
  // Lists or unlists the files, and returns their projects in the order in which to write the pages.
  std::vector<Strings> set_listed(const Strings& file_names, bool listed);
  uint64_t next_serial() const { return std::max(state_.serial(), serial_floor_) + 1; }
  // Raises the next serial above those in these projects' pages, which may be left from a state that was lost.
  void raise_serial_above_pages(const Strings& projects);

  // Whether the pages show this state. Throws if they were written for another index or a later state.
  bool pages_are_current() const;
  void write_pages();
  // False if another writer came first.
  bool commit(const Change& change);
  const std::optional<store::Object>& stored_state() const { return stored_; }

 private:
  enum class Race { won, lost, undecided };

  Files read_shard(const std::string& project) const;
  void salvage_projects();
  void write_page(const std::string& key, const std::string& text) const;
  Race replace_state(const IndexState& next) const;

  store::Store& store_;
  std::optional<store::Object> stored_;
  IndexState state_;
  Projects projects_;
  std::set<std::string> edited_;
  uint64_t serial_floor_ = 0;
  std::atomic<bool> lost_shard_ = false;
};

// Calls `body`, and again with a new snapshot each time that it throws StaleSnapshot.
void read_index(store::Store& store, const std::function<void(IndexSnapshot&)>& body, bool salvage = false);

// Edits the snapshot and describes the change. Returns nothing if there is nothing to do.
using ChangePlanner = std::function<std::optional<Change>(IndexSnapshot&)>;
// Calls `plan` until its change is committed, and returns the new serial, or 0 if there was none. Either way the pages
// end up current.
uint64_t change_index(store::Store& store, const ChangePlanner& plan, bool salvage = false);

}  // namespace wheelyard::publish
