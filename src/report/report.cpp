#include "report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"

namespace wheelyard::report {
namespace {

constexpr const char* record_name = "run.json";

void search_for_records(const fs::path& folder, std::vector<fs::path>& found) {
  std::error_code error;
  std::set<fs::path> subfolders;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (!entry.is_symlink(error) && entry.is_directory(error)) subfolders.insert(entry.path());
  }
  const bool has_record = fs::is_regular_file(folder / record_name, error);
  if (has_record) found.push_back(folder / record_name);
  for (const fs::path& path : subfolders) {
    // These folders hold what builds and tests wrote, which may include an unrelated run.json.
    const bool is_workspace = has_record || folder.filename() == ".wheelyard";
    if (is_workspace && contains(Strings{"artifacts", "handover", "logs", "trial", "work"}, path.filename().string()))
      continue;
    search_for_records(path, found);
  }
}

std::vector<fs::path> find_records(const std::vector<fs::path>& paths, bool required = true) {
  constexpr const char* hint = "`wheelyard run` leaves one as .wheelyard/run.json; name it, or a folder that holds it";
  std::vector<fs::path> found;
  for (const fs::path& path : paths) {
    std::error_code error;
    if (!required && !fs::exists(path, error)) continue;
    if (!fs::exists(path, error))
      throw UsageError(fmt::format("there is no run record: {} does not exist", path.string()), hint);
    const size_t before = found.size();
    if (fs::is_directory(path, error)) {
      search_for_records(path, found);
    } else {
      found.push_back(path);
    }
    if (required && found.size() == before) throw UsageError("there is no run record in " + path.string(), hint);
  }
  std::set<fs::path> seen;
  std::erase_if(found, [&](const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    return !error && !seen.insert(real).second;
  });
  return found;
}

// Refuses times that would overflow when they are added or formatted as dates.
RunRecord read_checked_record(const fs::path& path) {
  RunRecord record = read_record(path);
  const auto require = [&](int64_t started_ms, double seconds, double saved_seconds) {
    constexpr int64_t year_9999_ms = 253'370'764'800'000;
    constexpr double decade = 3.2e8;
    if (started_ms < 0 || started_ms > year_9999_ms || seconds < 0 ||
        std::max(seconds, std::abs(saved_seconds)) > decade) {
      throw Error(path.string() + " holds an impossible time");
    }
  };
  require(record.started_ms, record.seconds, 0);
  for (const StepRecord& step : record.steps) require(step.started_ms, step.seconds, step.saved_seconds);
  return record;
}

// A record gives a log's path as ".wheelyard/logs/...", and the logs are copied along with the record. Records come
// from other machines and pages get published, so nothing outside the logs folder beside the record is read.
std::optional<fs::path> log_beside(const fs::path& record_file, const std::string& log) {
  const size_t start = log.find("logs/");
  if (start == std::string::npos) return std::nullopt;
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(fs::absolute(record_file).parent_path(), error);
  fs::path path = fs::canonical(folder / log.substr(start), error);
  if (error || !path.string().starts_with((folder / "logs" / "").string()) || !fs::is_regular_file(path, error)) {
    return std::nullopt;
  }
  return path;
}

Report load_one_run(const std::vector<fs::path>& files, const Expectation& expected = {}) {
  std::vector<RunRecord> records;
  std::vector<fs::path> origins;
  Strings faults;
  for (const fs::path& file : files) {
    try {
      records.push_back(read_checked_record(file));
      origins.push_back(file);
    } catch (const Error& error) {
      if (!expected.jobs && records.empty() && &file == &files.back()) throw;
      faults.push_back(fmt::format("A record is left out, so this report is incomplete: {}", error.what()));
    }
  }
  MergedRun merged = merge_records(records, expected);
  Report report{.run = std::move(merged.run), .records = records.size(), .notes = std::move(faults)};
  append(report.notes, merged.notes);
  for (const StepRecord& step : report.run.steps) {
    if (step.log.empty() || !merged.origins.contains(step.id)) continue;
    if (const auto log = log_beside(origins[merged.origins.at(step.id)], step.log)) report.logs[step.id] = *log;
  }
  return report;
}

}  // namespace

Report load_report(const std::vector<fs::path>& paths, const std::vector<fs::path>& previous,
                   const Expectation& expected) {
  const std::vector<fs::path> files = find_records(paths, !expected.jobs);
  Report report = load_one_run(files, expected);
  if (!previous.empty()) {
    Report earlier = with_context("--previous", [&] { return load_one_run(find_records(previous)); });
    for (const std::string& note : earlier.notes) report.notes.push_back("Of the previous run: " + note);
    report.previous = std::move(earlier.run);
  } else if (const fs::path beside = files.empty() ? fs::path() : files.front().parent_path() / "previous-run.json";
             files.size() == 1 && files.front().filename() == record_name && fs::exists(beside)) {
    try {
      report.previous = read_checked_record(beside);
    } catch (const Error& error) {
      report.notes.push_back(fmt::format("There is no comparison with the previous run: {}", error.what()));
    }
  }
  if (report.previous) report.changes = Comparison(*report.previous, report.run);
  return report;
}

}  // namespace wheelyard::report
