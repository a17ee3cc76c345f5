#include "report/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/merge.hpp"
#include "report/overview.hpp"

namespace wheelyard::report {
namespace {

void compare_cells(const RunRecord& before, const RunRecord& now, Comparison& result) {
  std::map<std::string_view, State> states;
  for (const StepRecord& step : now.steps) states[step.id] = step.state;
  for (const CellRecord& cell : now.cells) {
    if (!find_by(before.cells, &CellRecord::id, cell.id)) continue;
    const CellOutcome earlier = outcome_of(before, cell);
    const State state = outcome_of(now, cell).state;
    if (state == State::failed && earlier.state != State::failed) result.broken.insert(cell.id);
    if (state == State::failed || earlier.state != State::failed) continue;
    // A cell counts as fixed only if the step that failed ran again and passed. The exception is a step that stood for
    // a lost CI job: it is absent whenever the job does leave a record.
    const auto again = states.find(earlier.step->id);
    const bool was_lost = earlier.step->id.starts_with(job_step_id(cell.id, ""));
    if (again == states.end() ? was_lost && state == State::passed : again->second == State::passed) {
      result.fixed.insert(cell.id);
    }
  }
}

std::string revision_label(const SourceRecord& source) {
  const bool has_version = (source.kind == "wheel" || source.kind == "sdist") && !source.ref.empty();
  return has_version ? source.ref : short_revision(source.revision);
}

void compare_sources(const RunRecord& before, const RunRecord& now, Comparison& result) {
  for (const SourceRecord& source : now.sources) {
    const SourceRecord* match = nullptr;
    bool is_same = false;
    for (const SourceRecord& earlier : before.sources) {
      if (earlier.package != source.package) continue;
      is_same = is_same || revision_label(earlier) == revision_label(source);
      if (!match || (earlier.location == source.location && earlier.ref == source.ref)) match = &earlier;
    }
    if (!match || is_same || source.revision.empty() || match->revision.empty()) continue;
    const SourceMove move{source.package, revision_label(*match), revision_label(source),
                          source.kind == "git" && match->location == source.location
                              ? compare_url(source.location, match->revision, source.revision)
                              : ""};
    const auto repeats = [&](const SourceMove& other) { return other.package == move.package && other.to == move.to; };
    if (std::ranges::none_of(result.sources, repeats)) result.sources.push_back(move);
  }
}

// Repair puts a hash of the content into a library's name, so libraries are matched by the file that they came from.
std::string original_name(const BundledLibrary& library) {
  return fs::path(library.source.empty() ? library.name : library.source).filename().string();
}

WheelChange compare_wheels(const WheelRecord& before, const WheelRecord& now) {
  WheelChange change{.growth = static_cast<int64_t>(now.size - before.size)};
  const auto note = [&](const char* what, const std::string& from, const std::string& to) {
    if (from != to && !from.empty()) change.notes.push_back(fmt::format("{} was {}", what, short_revision(from)));
  };
  note("version", before.version, now.version);
  note("tag", before.tag, now.tag);
  note("commit", before.commit, now.commit);
  std::map<std::string, std::string> libraries;
  for (const BundledLibrary& library : before.bundled) libraries[original_name(library)] = library.sha256;
  for (const BundledLibrary& library : now.bundled) {
    const std::string name = original_name(library);
    const auto earlier = libraries.extract(name);
    if (!earlier) change.notes.push_back("now bundles " + name);
    if (earlier && earlier.mapped() != library.sha256) change.notes.push_back("bundles another " + name);
  }
  for (const auto& [name, sha256] : libraries) change.notes.push_back("no longer bundles " + name);
  for (const std::string& line : now.requirements) {
    if (!contains(before.requirements, line)) change.notes.push_back("now requires " + line);
  }
  for (const std::string& line : before.requirements) {
    if (!contains(now.requirements, line)) change.notes.push_back("no longer requires " + line);
  }
  return change;
}

}  // namespace

Comparison::Comparison(const RunRecord& before, const RunRecord& now) {
  compare_cells(before, now, *this);
  compare_sources(before, now, *this);
  std::map<std::string, const WheelRecord*> earlier;
  for (const WheelRecord& wheel : before.wheels) {
    for (const std::string& cell : wheel.cells) earlier[cell + "/" + wheel.package] = &wheel;
  }
  for (size_t i = 0; i < now.wheels.size(); ++i) {
    const WheelRecord& wheel = now.wheels[i];
    const auto* cell =
        find_first(wheel.cells, [&](const auto& id) { return earlier.contains(id + "/" + wheel.package); });
    if (!cell) {
      wheels[i].is_new = true;
    } else if (const WheelRecord& match = *earlier.at(*cell + "/" + wheel.package); match.sha256 != wheel.sha256) {
      wheels[i] = compare_wheels(match, wheel);
    }
  }
}

}  // namespace wheelyard::report
