#pragma once

// A program that is killed cannot tidy up, and neither can its last wills if the machine stops or their shell is killed
// too. So while a TraceJournal is open, whatever would be left behind is noted in a file for the next program to find.
// Noting never fails, and does nothing while no journal is open.

#include <string>
#include <string_view>
#include <vector>

#include "base/process/process.hpp"

namespace wheelyard {

struct Trace {
  std::string kind;
  std::string text;

  bool operator==(const Trace&) const = default;
};

constexpr const char* process_trace = "process";      // its text is a mark for kill_marked_processes
constexpr const char* temporary_trace = "temporary";  // the path of a temporary file or folder

// For what is harmless to remove twice: it stays noted as long as the journal is open.
void note_trace(const Trace& trace) noexcept;

// Noted as long as the object exists.
class ScopedTrace {
 public:
  explicit ScopedTrace(Trace trace);
  ~ScopedTrace();
  ScopedTrace(const ScopedTrace&) = delete;
  ScopedTrace& operator=(const ScopedTrace&) = delete;

 private:
  Trace trace_;
};

// Starts the file anew, and removes it at the end. One can be open at a time, and the caller keeps other programs away.
class TraceJournal {
 public:
  explicit TraceJournal(fs::path file);
  ~TraceJournal();
  TraceJournal(const TraceJournal&) = delete;
  TraceJournal& operator=(const TraceJournal&) = delete;

 private:
  fs::path file_;
};

// What is still noted in a journal that was never closed. A copy of one, from another place or machine, has nothing.
std::vector<Trace> traces_left_in(const fs::path& file);

// A process with a mark among its variables, by which it and all that it starts can be found while it is noted. Unlike
// a process number, a mark is known before the start and never passes to a stranger.
class MarkedProcess {
 public:
  explicit MarkedProcess(Process process);
  const Process& get() const { return process_; }

 private:
  Process process_;
  std::optional<ScopedTrace> trace_;
};

// Kills the processes that have one of these marks, and their sessions, and waits for their end. Returns how many there
// were. Only Linux shows the marks.
size_t kill_marked_processes(const Strings& marks);

}  // namespace wheelyard
