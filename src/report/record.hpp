#pragma once

// The run record: what one `wheelyard run` did, as plain data. docs/formats.md describes its JSON form. The names of
// the members are its keys, so they must not change.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/file.hpp"
#include "base/text/text.hpp"

namespace wheelyard::report {

inline constexpr int record_format = 1;

enum class State {
  passed,
  failed,
  skipped,      // it cannot run here: another system, absent hardware
  blocked,      // a step that it needs did not pass
  not_run,      // the run stopped before it
  interrupted,  // it was running at Ctrl-C
};

// `workflow` stands for the steps of a CI job that are not wheelyard's.
enum class Stage { image, build, repair, sdist, check, test, conda, publish, workflow };

// Where a step's result came from, if the step did not do the work.
enum class Reuse {
  none,
  cache,
  shared_cache,
  cell,      // another cell built the same wheel
  handover,  // the run of an earlier stage left it in the handover folder
  source,    // the source is a wheel
};

// The names in JSON, in the order of the values.
std::span<const std::string_view> names_of(State);
std::span<const std::string_view> names_of(Stage);
std::span<const std::string_view> names_of(Reuse);

template <class Enum>
auto name_of(Enum value) -> std::decay_t<decltype(names_of(value)[0])> {
  return names_of(value)[static_cast<size_t>(value)];
}

template <class Enum>
std::optional<Enum> named(std::string_view name) {
  const auto names = names_of(Enum{});
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

// The state as shown to users: "not run", "failed (allowed)".
std::string state_words(State state, bool allowed);

// An error or a warning of the check stage.
struct Finding {
  std::string severity;  // "error" or "warning"
  std::string text;      // may have several lines
  std::string rule;
};

struct ProbeResult {
  std::string name;
  std::string command;
  bool passed = false;
  std::string output;
};

struct CompilerCacheUse {
  std::string tool;
  uint64_t hits = 0;
  uint64_t misses = 0;
};

struct UpstreamCommit {
  std::string id;
  std::string subject;
  std::string author;
  Strings files;  // of those that it changes, the headers of a symbol or a layout in the range
};

struct UpstreamChange {
  std::string name;  // of a symbol or a type
  std::string text;  // has several lines
};

// How far a package's source has moved since the last lock whose run passed.
struct UpstreamRange {
  std::string package;
  std::string url;
  std::string good;  // a commit or a version
  std::string bad;

  // What touches the package that failed. The lists are cut short, and the counts are not.
  uint64_t commit_count = 0;
  uint64_t symbol_count = 0;
  uint64_t layout_count = 0;
  std::vector<UpstreamCommit> commits;
  std::vector<UpstreamChange> symbols;
  std::vector<UpstreamChange> layouts;
  Strings compared;  // the old wheel, the new one and the one that uses them; empty if they were not compared
  Strings notes;     // sentences on what was and was not compared
};

struct Inspection;

struct StepRecord {
  std::string id;  // unique in a run, as in "cp312-manylinux_x86_64/torch/build"
  Stage stage = Stage::build;
  std::string cell;
  std::string package;  // empty for a step of the whole cell
  std::string name;     // of a named test or a destination
  Strings after;        // the ids of the steps that it waited for

  State state = State::not_run;
  bool allowed_failure = false;  // it failed, and the stack file allows that
  Reuse reused = Reuse::none;
  Strings reasons;  // why it ran, or why it did not

  int64_t started_ms = 0;  // since 1970, UTC; 0 if it never started
  double seconds = 0;
  double saved_seconds = 0;  // the original work's time minus the time to reuse it; may be negative
  unsigned jobs = 0;

  std::string log;  // relative to the stack file's folder, as all paths here
  std::string error;
  std::string hint;
  Strings excerpt;          // the first errors in the log, and its end
  Strings compiler_errors;  // without repeats
  std::vector<Finding> findings;
  std::vector<UpstreamRange> upstream;
  Strings warnings;
  std::string replay;
  Strings artifacts;
  Strings outputs;  // sdists and conda packages made, files published

  std::vector<ProbeResult> probes;
  std::map<std::string, std::string> environment;  // "python", "compiler", "image"
  Strings installed;                               // "name==version"
  std::optional<CompilerCacheUse> compiler_cache;
  std::shared_ptr<const Inspection> inspection;  // of the wheel, if this step checked one

  // The stage with the step's name, if it has one: "test:a100".
  std::string title() const;
  bool is_cached() const { return reused == Reuse::cache || reused == Reuse::shared_cache; }
  bool makes_wheel() const { return stage == Stage::build || stage == Stage::repair; }
};

struct BundledLibrary {
  std::string name;  // in the wheel
  std::string source;
  std::string sha256;

  bool operator==(const BundledLibrary&) const = default;
};

struct WheelRecord {
  std::string package;
  Strings cells;  // all that use the wheel; the first one built it
  std::string file;
  std::string distribution;
  std::string version;
  std::string tag;
  uint64_t size = 0;
  std::string sha256;
  std::string commit;
  Strings requirements;
  std::vector<BundledLibrary> bundled;
  Strings external;  // libraries that it needs, and that were left out as provided, excluded or a driver
  Strings changes;   // the inputs that changed since the wheel was last built
  Strings listed;    // its paths in the wheelhouse; none if it did not pass
};

struct SourceRecord {
  std::string package;
  std::string kind;      // path, git, sdist or wheel
  std::string location;  // without credentials
  std::string ref;
  std::string revision;  // a commit, or a SHA-256 of the content
};

struct CellRecord {
  std::string id;
  std::string platform;
  std::string python;
  std::string variant;
  std::string skipped;  // why the cell cannot run on this machine, if so
};

struct ImageRecord {
  std::string name;
  std::string digest;
  std::string pull;  // the command that fetches it, if a registry has it
};

struct InstallLine {
  std::string variant;
  std::string command;
};

struct RunRecord {
  std::string program_version;
  std::string stack_file;
  std::string host;  // the machine's platform, as in "manylinux_x86_64"
  std::string channel;
  std::string date;  // the lock's date, as YYYYMMDD
  std::string lock;  // the lock's SHA-256; records with the same one belong to one run
  Strings stages;
  unsigned jobs = 0;
  int64_t started_ms = 0;
  double seconds = 0;
  bool interrupted = false;

  std::vector<SourceRecord> sources;
  std::vector<ImageRecord> images;
  std::vector<CellRecord> cells;
  std::vector<StepRecord> steps;  // each after those that it waited for
  std::vector<WheelRecord> wheels;
  std::vector<InstallLine> install;
  std::vector<WheelRecord> sdists;  // without a tag, requirements or libraries

  // No step failed, allowed failures aside, and the run was not interrupted.
  bool succeeded() const;
};

struct CellOutcome {
  State state = State::passed;
  // The step that decided a state other than `passed`; null for a cell that was skipped as a whole.
  const StepRecord* step = nullptr;
};

// The worst state among the cell's steps. A failure that is not allowed outranks one that is.
CellOutcome outcome_of(const RunRecord& record, const CellRecord& cell);

std::string to_json_text(const RunRecord& record);
// Refuses a newer format; `what` names the file in errors.
RunRecord parse_record(std::string_view text, std::string_view what);
RunRecord read_record(const fs::path& path);

// The JSON form of a single step or wheel, for the handover to the run of a later stage.
std::string to_json_text(const StepRecord& step);
std::string to_json_text(const WheelRecord& wheel);
StepRecord parse_step(std::string_view text, std::string_view what);
WheelRecord parse_wheel(std::string_view text, std::string_view what);

}  // namespace wheelyard::report
