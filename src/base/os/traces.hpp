#pragma once

// Cleaning up after a run that was killed. Such a run cannot clean up, and its exit handlers may be killed too. So
// while a TraceJournal is open, whatever would be left behind is recorded in a file for the next run to find. Recording
// never fails, and does nothing while no journal is open.

#include <filesystem>
#include <string>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard {

struct Trace {
  std::string kind;
  std::string text;

  bool operator==(const Trace&) const = default;
};

constexpr const char* process_trace = "process";      // its text is a mark for kill_marked_processes
constexpr const char* temporary_trace = "temporary";  // the path of a temporary file or folder

// Records an item until the journal is closed. Use it for things that are harmless to remove twice.
void note_trace(const Trace& trace) noexcept;

// Records an item for as long as the object exists.
class ScopedTrace {
 public:
  explicit ScopedTrace(Trace trace);
  ~ScopedTrace();
  ScopedTrace(const ScopedTrace&) = delete;
  ScopedTrace& operator=(const ScopedTrace&) = delete;

 private:
  Trace trace_;
};

// Empties the file, and removes it on destruction. Only one can be open at a time. The caller must hold a lock that
// keeps other processes from using the file.
class TraceJournal {
 public:
  explicit TraceJournal(std::filesystem::path file);
  ~TraceJournal();
  TraceJournal(const TraceJournal&) = delete;
  TraceJournal& operator=(const TraceJournal&) = delete;

 private:
  std::filesystem::path file_;
};

// The items in a journal that was never closed. Empty if the file was copied from another path or machine.
std::vector<Trace> traces_left_in(const std::filesystem::path& file);

// Each child process gets a random mark in this variable, so that it and its descendants can be found later. Unlike a
// process ID, a mark is known before the child starts and is never reused for another process.
constexpr const char* process_mark_variable = "WHEELYARD_PROCESS";

// Kills the processes that have one of these marks, and their sessions, and waits for their end. Returns how many there
// were. This works only on Linux, which shows other processes' variables.
size_t kill_marked_processes(const Strings& marks);

}  // namespace wheelyard
