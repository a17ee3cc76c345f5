// The journal is a list of records that each end in a NUL: the journal's host and path, then "+KIND TEXT" for an item
// that is added and "-KIND TEXT" for one that is removed.

#include "base/os/traces.hpp"

#ifdef __linux__
#include <unistd.h>

#include <csignal>
#endif

#include <algorithm>
#include <fstream>
#include <mutex>
#include <optional>
#include <set>

#include "base/os/interrupt.hpp"
#include "base/os/platform.hpp"

namespace wheelyard {

namespace fs = std::filesystem;

namespace {

std::mutex journal_mutex;
std::optional<std::ofstream> open_journal;

std::string journal_location(const fs::path& file) {
  std::error_code ignored;
  return this_host().name + " " + fs::weakly_canonical(file, ignored).string();
}

// After a failed write the stream takes no more, so only the last record can be cut short.
void add_record(char sign, const Trace& trace) noexcept {
  const std::scoped_lock lock(journal_mutex);
  if (open_journal) *open_journal << sign << trace.kind << ' ' << trace.text << '\0' << std::flush;
}

// Empty if the file cannot be read.
Strings records_in(const fs::path& file) {
  Strings records;
  std::ifstream stream(file, std::ios::binary);
  for (std::string record; std::getline(stream, record, '\0') && !stream.eof();) records.push_back(record);
  return records;
}

}  // namespace

void note_trace(const Trace& trace) noexcept {
  add_record('+', trace);
}

ScopedTrace::ScopedTrace(Trace trace) : trace_(std::move(trace)) {
  add_record('+', trace_);
}

ScopedTrace::~ScopedTrace() {
  add_record('-', trace_);
}

TraceJournal::TraceJournal(fs::path file) : file_(std::move(file)) {
  const std::scoped_lock lock(journal_mutex);
  open_journal.emplace(file_, std::ios::binary) << journal_location(file_) << '\0' << std::flush;
}

TraceJournal::~TraceJournal() {
  const std::scoped_lock lock(journal_mutex);
  open_journal.reset();
  std::error_code ignored;
  fs::remove(file_, ignored);
}

std::vector<Trace> traces_left_in(const fs::path& file) {
  const Strings records = records_in(file);
  if (records.empty() || records.front() != journal_location(file)) return {};
  std::vector<Trace> traces;
  for (size_t i = 1; i < records.size(); ++i) {
    const size_t space = records[i].find(' ');
    if (space == std::string::npos || space == 0) continue;
    const Trace trace{records[i].substr(1, space - 1), records[i].substr(space + 1)};
    if (records[i].starts_with('+')) traces.push_back(trace);
    if (records[i].starts_with('-')) std::erase(traces, trace);
  }
  return traces;
}

#ifdef __linux__
size_t kill_marked_processes(const Strings& marks) {
  // Whole sessions are killed, to include descendants that cleared their environment.
  std::set<pid_t> sessions;
  std::set<pid_t> killed;
  const auto kill_some = [&] {
    bool found = false;
    std::error_code error;
    for (fs::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
      const auto pid = static_cast<pid_t>(parse_unsigned(entry->path().filename().string()).value_or(0));
      const pid_t session = pid > 0 ? ::getsid(pid) : 0;
      // A process that has exited has no `exe` link, even before it is reaped.
      std::error_code ended;
      if (session <= 0 || session == ::getsid(0) || fs::read_symlink(entry->path() / "exe", ended).empty()) continue;
      const Strings variables = records_in(entry->path() / "environ");
      const auto has_mark = [&](const std::string& mark) {
        return contains(variables, process_mark_variable + ("=" + mark));
      };
      if (std::ranges::any_of(marks, has_mark)) sessions.insert(session);
      if (!sessions.contains(session) || ::kill(pid, SIGKILL) != 0) continue;
      killed.insert(pid);
      found = true;
    }
    return found;
  };
  // Give up after five seconds: a killed process that is stuck in the kernel can do no more harm.
  for (int round = 0; round < 500 && !marks.empty() && kill_some(); ++round) {
    interruptible_sleep(std::chrono::milliseconds(10));
  }
  return killed.size();
}
#else
size_t kill_marked_processes(const Strings& /*marks*/) {
  return 0;
}
#endif

}  // namespace wheelyard
