#include "publish/index/state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text/json.hpp"
#include "packaging/name.hpp"
#include "publish/index_file.hpp"

namespace wheelyard::publish {

constexpr uint64_t state_format = 1;

Strings IndexState::listed_projects() const {
  return filtered(std::views::keys(projects), [&](const std::string& name) { return projects.at(name).listed; });
}

const Commit* IndexState::last_green(const Strings& cells) const {
  const Commit* latest = nullptr;
  const Commit* of_slowest_cell = nullptr;
  Strings seen;
  uint64_t newest_in_effect = serial();
  for (size_t i = log.size(); i-- > 0;) {
    const Commit& commit = log[i];
    if (commit.serial > newest_in_effect) continue;
    if (commit.back_to != 0) newest_in_effect = commit.back_to;
    if (commit.lock.empty()) continue;
    if (latest == nullptr) latest = &commit;
    if (!contains(cells, commit.cell) || contains(seen, commit.cell)) continue;
    seen.push_back(commit.cell);
    of_slowest_cell = &commit;
  }
  return of_slowest_cell != nullptr ? of_slowest_cell : latest;
}

void IndexState::record(Commit commit, size_t longest) {
  log.push_back(std::move(commit));
  if (log.size() <= longest) return;
  const auto oldest = std::find_if(log.begin(), log.end() - 1, [&](const Commit& old) {
    return old.lock.empty() || last_green({old.cell}) != &old;
  });
  if (oldest != log.end() - 1) log.erase(oldest);
}

std::string format_state(const IndexState& state) {
  Json document = {{"format", state_format}, {"waves", state.page_order}};
  if (state.history_start != 0) document["history_start"] = state.history_start;
  Json& projects = document["projects"] = Json::array();
  for (const auto& [name, project] : state.projects)
    projects.push_back({{"shard", project.shard}, {"listed", project.listed}});
  Json& log = document["log"] = Json::array();
  for (const Commit& commit : state.log) {
    log.push_back({{"serial", commit.serial},
                   {"id", commit.id},
                   {"time", commit.time},
                   {"action", commit.action},
                   {"summary", commit.summary},
                   {"lock", commit.lock},
                   {"cell", commit.cell},
                   {"back_to", commit.back_to}});
  }
  return dump_json(document, -1);
}

IndexState parse_state(std::string_view text, std::string_view what) {
  return decode_json(text, what, [&](const Json& document) {
    check_format(document, state_format, what);
    // These values become keys and paths, so they must be well formed.
    const auto require = [&](bool is_valid, std::string_view field) {
      if (!is_valid) throw Error(fmt::format("{} has an invalid {}", what, field));
    };
    IndexState state;
    for (const Json& project : document.at("projects")) {
      const auto shard = ShardName::parse(project.at("shard"));
      require(shard.has_value(), "shard name");
      state.projects[shard->project] = {project.at("shard"), project.at("listed")};
    }
    for (const Json& commit : document.at("log")) {
      state.log.push_back({commit.at("serial"), commit.at("id"), commit.at("time"), commit.at("action"),
                           commit.at("summary"), commit.at("lock"), commit.at("cell"), commit.at("back_to")});
      require(is_hex(state.log.back().lock), "lock id");
    }
    state.history_start = document.value("history_start", uint64_t{0});
    state.page_order = document.at("waves").get<std::vector<Strings>>();
    for (const Strings& group : state.page_order) {
      for (const std::string& project : group) require(state.projects.contains(project), "list of pages");
    }
    return state;
  });
}

std::optional<ShardName> ShardName::parse(const std::string& name) {
  const Strings parts = split(name, '.');
  if (parts.size() != 4 || !packaging::is_valid_name(parts[0]) || !is_hex(parts[2]) || parts[3] != "json")
    return std::nullopt;
  const auto serial = parse_unsigned(parts[1]);
  return serial ? std::optional(ShardName{parts[0], *serial, parts[2]}) : std::nullopt;
}

std::string ShardName::to_string() const {
  return fmt::format("{}.{}.{}.json", project, serial, id);
}

}  // namespace wheelyard::publish
