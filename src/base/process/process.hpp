#pragma once

// Running other programs. Safe to call from many threads at once.

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/io/log.hpp"
#include "base/os/platform.hpp"
#include "base/text/text.hpp"

namespace wheelyard {

// Windows ignores case in the names of variables, and wants them sorted in this order.
struct CaselessOrder {
  bool operator()(std::string_view one, std::string_view other) const;
};
using Variables =
    std::map<std::string, std::string, std::conditional_t<on_windows, CaselessOrder, std::less<std::string>>>;

// The environment variables of this process.
Variables current_variables();
// `base` with the variables of `over` added or replaced.
Variables overlay(Variables base, const Variables& over);
// An empty variable counts as unset.
std::string value_of(const Variables& variables, const std::string& name, const std::string& fallback = {});
// Whether a POSIX shell can hold a variable of that name.
bool is_variable_name(std::string_view name);

// The executable `name` in the folders of `search_path`, by default this process's PATH. A name with a slash is a path.
std::optional<fs::path> find_program(const std::string& name, const std::optional<std::string>& search_path = {});

struct Process {
  Strings argv;                             // the program is looked up on the PATH of `variables`
  std::optional<Variables> variables;       // the whole environment; by default this process's
  fs::path folder;                          // by default the current one
  std::string input;                        // standard input
  Log* log = nullptr;                       // gets both outputs; without it they are captured
  bool capture = false;                     // captures standard output even with a log
  bool merge_outputs = false;               // with `capture`: logs both outputs, and captures their first 256 KiB
  std::chrono::milliseconds time_limit{0};  // 0: none
  bool is_cleanup = false;                  // runs to its end even after Ctrl-C
  bool starts_daemon = false;               // a server that it starts must keep running
};

struct ProcessResult {
  int exit_code = 0;  // 128 plus the signal, if one ended it
  bool timed_out = false;
  std::string out;  // empty if it went to the log; past 100 MB, run_process throws
  std::string err;  // the last 64 KB; with a log and no capture, of both outputs

  bool ok() const { return exit_code == 0 && !timed_out; }
  // "exited with code 2", "was killed by signal 9 (Killed)" or "ran past its time limit".
  std::string ending() const;
};

// Runs a program in a new session, detached from the terminal. When it ends, times out or is interrupted, all of its
// descendants are stopped too. Throws if it cannot be started, and Interrupted after Ctrl-C.
ProcessResult run_process(const Process& process);
// The same, but a failure throws an Error that quotes its last messages. Returns the captured standard output.
std::string run_checked(const Process& process, const std::string& hint = {});
// That Error, for a caller that looks at the result first.
Error process_failure(const Process& process, const ProcessResult& result, const std::string& hint = {});
// Hands the terminal to a program, such as a shell, and returns its exit code. Uses argv, variables and folder.
int run_interactive(const Process& process);

// A command for a POSIX shell that is run if this program dies while the object exists, even by SIGKILL. Each running
// process has one that stops it.
class ExitHandler {
 public:
  explicit ExitHandler(const std::string& command);
  ~ExitHandler();
  ExitHandler(const ExitHandler&) = delete;
  ExitHandler& operator=(const ExitHandler&) = delete;

 private:
  size_t slot_;
};

// The words as a line for a POSIX shell.
std::string command_line(const Strings& argv);
// The same for a Windows program, which splits its command line itself. It is not safe for cmd.
std::string windows_command_line(const Strings& argv);
// Whichever of those two suits this system, for showing to the user.
std::string command_for_user(const Strings& argv);

}  // namespace wheelyard
