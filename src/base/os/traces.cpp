// The journal is a list of records that each end in a NUL: its own place, then "+KIND TEXT" for what is noted and
// "-KIND TEXT" for what is gone again.

#include "base/os/traces.hpp"

#include <fmt/core.h>
#ifdef __linux__
#include <unistd.h>

#include <csignal>
#endif

#include <algorithm>
#include <fstream>
#include <iterator>
#include <mutex>
#include <set>

#include "base/os/host.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"

namespace wheelyard {
namespace {

constexpr const char* mark_variable = "WHEELYARD_PROCESS";

std::mutex journal_mutex;
std::optional<std::ofstream> open_journal;

std::string place_of_journal(const fs::path& file) {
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
  open_journal.emplace(file_, std::ios::binary) << place_of_journal(file_) << '\0' << std::flush;
}

TraceJournal::~TraceJournal() {
  const std::scoped_lock lock(journal_mutex);
  open_journal.reset();
  std::error_code ignored;
  fs::remove(file_, ignored);
}

std::vector<Trace> traces_left_in(const fs::path& file) {
  const Strings records = records_in(file);
  if (records.empty() || records.front() != place_of_journal(file)) return {};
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

MarkedProcess::MarkedProcess(Process process) : process_(std::move(process)) {
  if (process_.is_cleanup || process_.starts_daemon) return;
  const std::string mark = random_hex(24);
  if (!process_.variables) process_.variables = current_variables();
  (*process_.variables)[mark_variable] = mark;
  trace_.emplace(Trace{process_trace, mark});
}

#ifdef __linux__
size_t kill_marked_processes(const Strings& marks) {
  // The session also holds those that dropped their variables.
  std::set<pid_t> sessions;
  std::set<pid_t> killed;
  const auto kill_some = [&] {
    bool found = false;
    std::error_code error;
    for (fs::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
      const auto pid = static_cast<pid_t>(parse_unsigned(entry->path().filename().string()).value_or(0));
      const pid_t session = pid > 0 ? ::getsid(pid) : 0;
      // One that has ended has no program any more, even while it waits to be reaped.
      std::error_code ended;
      if (session <= 0 || session == ::getsid(0) || fs::read_symlink(entry->path() / "exe", ended).empty()) continue;
      const Strings variables = records_in(entry->path() / "environ");
      const auto is_its = [&](const std::string& mark) { return contains(variables, mark_variable + ("=" + mark)); };
      if (std::ranges::any_of(marks, is_its)) sessions.insert(session);
      if (!sessions.contains(session) || ::kill(pid, SIGKILL) != 0) continue;
      killed.insert(pid);
      found = true;
    }
    return found;
  };
  // One that is stuck in the kernel will not do any more harm.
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
