#include "publish/index/transaction.hpp"

#include <algorithm>
#include <utility>

#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "packaging/distribution_name.hpp"
#include "publish/dependency_levels.hpp"
#include "publish/index/variants_writer.hpp"
#include "publish/layout.hpp"
#include "publish/pages.hpp"

namespace wheelyard::publish {
namespace {

std::string rebuild_hint(const store::Store& store) {
  return "run: wheelyard index rebuild " + shell_quote(store.locate());
}

// Nothing if the text is damaged. A newer format is not damage.
template <class Parse>
auto parse_or_warn(Parse&& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error& error) {
    console::warning(error.what());
    return std::nullopt;
  }
}

}  // namespace

IndexSnapshot::IndexSnapshot(store::Store& store, bool salvage) : store_(store), stored_(store.get(layout::state)) {
  const auto parse = [&] { return parse_state(stored_->bytes, store.locate(layout::state)); };
  if (salvage) {
    if (stored_) state_ = parse_or_warn(parse).value_or(IndexState());
    salvage_projects();
  } else if (stored_) {
    state_ = with_context("cannot read the index", parse, rebuild_hint(store));
  }
}

void IndexSnapshot::salvage_projects() {
  // Without a state, each project's latest shard still knows what was yanked and removed.
  if (state_.log.empty()) {
    std::map<std::string, uint64_t> latest;
    for (const store::ObjectInfo& object : store_.list(layout::shards)) {
      const auto shard = ShardName::parse(object.key.substr(layout::shards.size()));
      if (!shard || shard->serial < latest[shard->project]) continue;
      latest[shard->project] = shard->serial;
      state_.projects[shard->project].shard = shard->to_string();
      serial_floor_ = std::max(serial_floor_, shard->serial);
    }
  }
  Strings names;
  for (const auto& [name, project] : state_.projects) {
    names.push_back(name);
    projects_.try_emplace(name);
  }
  parallel_for(names.size(), store::store_threads, [&](size_t i) {
    const std::string key = layout::shards + state_.projects.at(names[i]).shard;
    std::optional<Files> files;
    if (const auto shard = store_.get(key)) {
      files = parse_or_warn([&] { return parse_files(shard->bytes, store_.locate(key)); });
    } else {
      throw_if_stale();
      console::warning(store_.locate(key) + " is missing");
    }
    if (!files) lost_shard_ = true;
    projects_.at(names[i]) = std::move(files).value_or(Files());
  });
  raise_serial_above_pages(names);
}

void IndexSnapshot::raise_serial_above_pages(const Strings& projects) {
  Strings keys = {layout::root_page};
  for (const std::string& project : projects)
    keys.insert(keys.end(), {layout::html_of(project), layout::json_of(project)});
  std::vector<uint64_t> serials(keys.size());
  parallel_for(keys.size(), store::store_threads, [&](size_t i) {
    if (const auto page = store_.get(keys[i], page_head_size)) serials[i] = page_serial(page->bytes).value_or(0);
  });
  // A page with a later serial usually means that another writer has committed, not that the index is damaged.
  if (std::ranges::max(serials) > state_.serial()) throw_if_stale();
  serial_floor_ = std::max(serial_floor_, std::ranges::max(serials));
}

void IndexSnapshot::require_state() const {
  if (stored_) return;
  throw Error("there is no wheelyard index at " + store_.locate(),
              "check the address; to make an index of wheels that are there, " + rebuild_hint(store_));
}

void IndexSnapshot::throw_if_stale() const {
  const auto now = store_.get(layout::state);
  if (now.has_value() != stored_.has_value() || (now && now->bytes != stored_->bytes)) throw StaleSnapshot();
}

Files IndexSnapshot::read_shard(const std::string& project) const {
  const std::string key = layout::shards + state_.projects.at(project).shard;
  const auto shard = store_.get(key);
  if (!shard) {
    throw_if_stale();
    throw Error("the index is damaged: " + store_.locate(key) + " is missing", rebuild_hint(store_));
  }
  return with_context(
      "cannot read the index", [&] { return parse_files(shard->bytes, store_.locate(key)); }, rebuild_hint(store_));
}

Lookup IndexSnapshot::lookup() {
  return [this](const std::string& project) {
    if (!projects_.contains(project) && state_.projects.contains(project))
      projects_.emplace(project, read_shard(project));
    return lookup_in(projects_)(project);
  };
}

const Projects& IndexSnapshot::all_projects() {
  Strings missing;
  for (const auto& [name, project] : state_.projects) {
    if (!projects_.contains(name)) missing.push_back(name);
  }
  std::vector<Files> read(missing.size());
  parallel_for(missing.size(), store::store_threads, [&](size_t i) { read[i] = read_shard(missing[i]); });
  for (size_t i = 0; i < missing.size(); ++i) projects_[missing[i]] = std::move(read[i]);
  return projects_;
}

Files& IndexSnapshot::edit(const std::string& project) {
  lookup()(project);
  edited_.insert(project);
  return projects_[project];
}

IndexFile& IndexSnapshot::edit_file(const std::string& name) {
  return *find_file(edit(packaging::parse_distribution_name(name).project()), name);
}

std::vector<Strings> IndexSnapshot::set_listed(const Strings& file_names, bool listed) {
  DependencyGraph graph;
  for (const std::string& name : file_names) {
    IndexFile& file = edit_file(name);
    if (file.is_listed() != listed) file.listings.push_back(next_serial());
    file.unlisted_time = listed ? 0 : unix_now();
    add_to_graph(graph, file);
  }
  std::vector<Strings> levels = dependency_levels(graph);
  if (!listed) std::ranges::reverse(levels);
  return levels;
}

bool IndexSnapshot::pages_are_current() const {
  const auto root = store_.get(layout::root_page, page_head_size);
  if (!root) return !stored_;
  const uint64_t shown = page_serial(root->bytes).value_or(0);
  if (stored_ && shown <= state_.serial()) return shown == state_.serial();
  throw_if_stale();
  if (stored_) throw Error("the pages of " + store_.locate() + " are newer than its state", rebuild_hint(store_));
  throw Error(store_.locate() + " has an index.html but no wheelyard state, and publishing would hide what that lists",
              "to adopt the wheels that are there, " + rebuild_hint(store_));
}

void IndexSnapshot::write_page(const std::string& key, const std::string& text) const {
  for (store::Contention contention(store_.locate(key));;) {
    const auto page = store_.get(key, page_head_size);
    if (page && page_serial(page->bytes).value_or(0) >= state_.serial()) return;
    if (store_.put_text(key, text, store::Put::in_place_of(page))) return;
    contention.lost(page);
  }
}

void IndexSnapshot::write_pages() {
  for (const Strings& group : state_.page_order) {
    for (const std::string& project : group) lookup()(project);
    // An installer fails on a link to a variants file that is missing.
    for (const std::string& project : group) write_variants_files(store_, projects_.at(project), state_.log.back());
    parallel_for(group.size() * 2, store::store_threads, [&](size_t i) {
      const std::string& project = group[i / 2];
      const Files& files = projects_.at(project);
      if (i % 2 == 0) {
        write_page(layout::html_of(project), project_html(project, files, state_.serial()));
      } else {
        write_page(layout::json_of(project), project_json(project, files, state_.serial()));
      }
    });
  }
  write_page(layout::root_page, root_html(state_.listed_projects(), state_.serial()));
}

IndexSnapshot::Race IndexSnapshot::replace_state(const IndexState& next) const {
  if (store_.put_text(layout::state, format_state(next), store::Put::in_place_of(stored_))) return Race::won;
  const auto now = store_.get(layout::state);
  // While the state is unchanged, a write of ours that timed out may still arrive, so its shards must stay.
  if (!now || (stored_ && now->bytes == stored_->bytes)) return Race::undecided;
  const IndexState found = parse_state(now->bytes, store_.locate(layout::state));
  const auto is_ours = [&](const Commit& commit) { return commit.id == next.log.back().id; };
  return std::ranges::any_of(found.log, is_ours) ? Race::won : Race::lost;
}

bool IndexSnapshot::commit(const Change& change) {
  Commit commit = change.commit;
  commit.serial = next_serial();
  commit.id = random_hex(16);
  commit.time = unix_now();
  IndexState next = state_;
  next.page_order = change.page_order;
  if (change.starts_history) next.history_start = commit.serial;
  next.record(commit);
  const Strings edited(edited_.begin(), edited_.end());
  for (const std::string& project : edited) {
    next.projects[project] = {ShardName{project, commit.serial, commit.id}.to_string(),
                              any_listed(projects_.at(project))};
  }
  parallel_for(edited.size(), store::store_threads, [&](size_t i) {
    store_.put_text(layout::shards + next.projects.at(edited[i]).shard, format_files(projects_.at(edited[i])));
  });

  const Race race = replace_state(next);
  if (race == Race::undecided) return false;
  // The shards of the state that was replaced, or of ours if it lost, are no longer needed.
  const IndexState obsolete = race == Race::won ? std::exchange(state_, std::move(next)) : std::move(next);
  parallel_for(edited.size(), store::store_threads, [&](size_t i) {
    if (obsolete.projects.contains(edited[i]))
      store_.try_remove(layout::shards + obsolete.projects.at(edited[i]).shard);
  });
  return race == Race::won;
}

void read_index(store::Store& store, const std::function<void(IndexSnapshot&)>& body, bool salvage) {
  for (store::Contention contention(store.locate());;) {
    std::optional<IndexSnapshot> snapshot;
    try {
      return body(snapshot.emplace(store, salvage));
    } catch (const StaleSnapshot&) {
      if (snapshot) contention.lost(snapshot->stored_state());
    }
  }
}

uint64_t change_index(store::Store& store, const ChangePlanner& plan, bool salvage) {
  store.check_writable();
  for (store::Contention contention(store.locate(layout::state));;) {
    std::optional<IndexSnapshot> snapshot;
    try {
      snapshot.emplace(store, salvage);
      if (!salvage && !snapshot->pages_are_current()) snapshot->write_pages();
      const std::optional<Change> change = plan(*snapshot);
      if (!change) return 0;
      if (snapshot->commit(*change)) {
        with_context(
            "the change is committed, but not all pages show it", [&] { snapshot->write_pages(); },
            "run the command again to finish them");
        return snapshot->state().serial();
      }
    } catch (const StaleSnapshot&) {
      console::detail("another writer changed the index; starting again");
    }
    if (snapshot) contention.lost(snapshot->stored_state());
  }
}

}  // namespace wheelyard::publish
