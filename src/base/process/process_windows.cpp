// The part of process.hpp that is specific to Windows.

#include <fmt/core.h>

#include <array>
#include <thread>

#include "base/error.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/os.hpp"
#include "base/os/system.hpp"
#include "base/os/windows.hpp"
#include "base/process/child.hpp"
#include "base/process/process.hpp"

namespace wheelyard {
namespace {

using windows::OwnedHandle;

constexpr DWORD pipe_size = 1 << 20;

// One standard stream of a child.
struct ChildStream {
  OwnedHandle parent_end;
  OwnedHandle child_end;

  void open(bool is_input) {
    HANDLE reading = nullptr;
    HANDLE writing = nullptr;
    if (::CreatePipe(&reading, &writing, nullptr, pipe_size) == 0)
      throw os_error("cannot make a pipe", os::last_error());
    parent_end.reset(is_input ? writing : reading);
    child_end.reset(is_input ? reading : writing);
    ::SetHandleInformation(child_end.get(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  }
};

std::wstring variables_block(const Variables& variables) {
  std::wstring block;
  for (const auto& [name, value] : variables) block += windows::wide(name + "=" + value) + L'\0';
  return block + L'\0';
}

// With `streams` the child gets a hidden console of its own, away from Ctrl-C; without, it shares this one. Everything
// that it starts is in `job`, if there is one.
HANDLE spawn_child(const Process& process, const std::array<HANDLE, 3>* streams, HANDLE job) {
  const fs::path program = program_of(process).make_preferred();
  Strings words = process.argv;
  words[0] = program.string();
  std::wstring line = windows::wide(windows_command_line(words));
  std::wstring variables = variables_block(process.variables ? *process.variables : current_variables());

  STARTUPINFOEXW startup{};
  startup.StartupInfo.cb = sizeof startup;
  DWORD flags = CREATE_UNICODE_ENVIRONMENT | CREATE_SUSPENDED | EXTENDED_STARTUPINFO_PRESENT;
  SIZE_T size = 0;
  ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> attributes(size);
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  ::InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
  // Without this list a child would also inherit the pipes that other threads have made for other children.
  std::vector<HANDLE> inherited;
  if (streams != nullptr) {
    flags |= CREATE_NO_WINDOW;
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    startup.StartupInfo.hStdInput = (*streams)[0];
    startup.StartupInfo.hStdOutput = (*streams)[1];
    startup.StartupInfo.hStdError = (*streams)[2];
    inherited.assign(streams->begin(), streams->end() - ((*streams)[1] == (*streams)[2] ? 1 : 0));
    ::UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                static_cast<void*>(inherited.data()), inherited.size() * sizeof(HANDLE), nullptr,
                                nullptr);
  }
  const fs::path folder = process.folder.empty() ? fs::current_path() : fs::absolute(process.folder).make_preferred();
  PROCESS_INFORMATION child{};
  const bool started = ::CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, flags, variables.data(),
                                        folder.c_str(), &startup.StartupInfo, &child) != 0;
  const std::error_code cause = os::last_error();
  ::DeleteProcThreadAttributeList(startup.lpAttributeList);
  if (!started) throw os_error(fmt::format("cannot run {} in {}", program.string(), folder.string()), cause);
  if (job != nullptr) ::AssignProcessToJobObject(job, child.hProcess);
  ::ResumeThread(child.hThread);
  ::CloseHandle(child.hThread);
  return child.hProcess;
}

int reap_child(HANDLE child) {
  DWORD code = 255;
  ::WaitForSingleObject(child, INFINITE);
  ::GetExitCodeProcess(child, &code);
  return static_cast<int>(code);
}

// A running child and all that it starts, in a job that ends with this program, however that happens.
class RunningChild {
 public:
  explicit RunningChild(const Process& process) : process_(process) {
    if (!process.starts_daemon) job_.reset(::CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    if (job_) ::SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    in_.open(true);
    err_.open(false);
    const bool merged = process.merge_outputs || (process.log != nullptr && !process.capture);
    if (!merged) out_.open(false);
    const std::array streams{in_.child_end.get(), (out_.child_end ? out_ : err_).child_end.get(), err_.child_end.get()};
    child_.reset(spawn_child(process, &streams, job_.get()));
    for (ChildStream* stream : {&in_, &out_, &err_}) stream->child_end.reset();
    // A write to a pipe cannot be polled for. The thread ends at the latest when the last reader exits.
    writer_ = std::jthread([this] {
      DWORD count = 0;
      const std::string& input = process_.input;
      if (!input.empty()) ::WriteFile(in_.parent_end.get(), input.data(), input.size(), &count, nullptr);
      in_.parent_end.reset();
    });
  }
  ~RunningChild() { end(); }
  RunningChild(const RunningChild&) = delete;
  RunningChild& operator=(const RunningChild&) = delete;

  ProcessResult wait() {
    const auto deadline = std::chrono::steady_clock::now() + process_.time_limit;
    // Windows has no way to ask a program to stop, so it is ended at once.
    for (bool idle = false; ::WaitForSingleObject(child_.get(), idle ? 10 : 0) == WAIT_TIMEOUT; idle = !read_output()) {
      if (!process_.is_cleanup && interrupted()) break;
      result_.timed_out = process_.time_limit.count() > 0 && std::chrono::steady_clock::now() > deadline;
      if (result_.timed_out) break;
    }
    end();
    result_.exit_code = reap_child(child_.get());
    // A daemon that escaped may hold the pipes open, so only what they can already contain is read.
    for (DWORD piece = 0; piece <= pipe_size / piece_size && read_output();) ++piece;
    if (process_.log != nullptr) process_.log->flush();
    return std::move(result_);
  }

 private:
  static constexpr DWORD piece_size = 64 << 10;

  // Waits for the whole tree, because the folders of a process that is still ending cannot be removed.
  void end() {
    ::TerminateProcess(child_.get(), 1);
    if (!job_) return;
    ::TerminateJobObject(job_.get(), 1);
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION tree{};
    for (int tries = 0; tries < 500; ++tries, ::Sleep(10)) {
      const bool known = ::QueryInformationJobObject(job_.get(), JobObjectBasicAccountingInformation, &tree,
                                                     sizeof tree, nullptr) != 0;
      if (!known || tree.ActiveProcesses == 0) break;
    }
    job_.reset();
  }

  bool read_output() {
    const bool more_output = read_from(out_);
    return read_from(err_) || more_output;
  }

  bool read_from(ChildStream& stream) {
    std::array<char, piece_size> buffer;
    DWORD count = 0;
    if (!stream.parent_end || ::PeekNamedPipe(stream.parent_end.get(), nullptr, 0, nullptr, &count, nullptr) == 0 ||
        count == 0 ||
        ::ReadFile(stream.parent_end.get(), buffer.data(), std::min(count, piece_size), &count, nullptr) == 0) {
      return false;
    }
    take_output(process_, {buffer.data(), count}, &stream == &out_ || process_.merge_outputs, result_);
    return true;
  }

  const Process& process_;
  ChildStream in_;
  ChildStream out_;
  ChildStream err_;
  OwnedHandle job_;
  OwnedHandle child_;
  ProcessResult result_;
  std::jthread writer_;
};

}  // namespace

// On Windows, job objects stop the children. Only containers would need an exit handler, and they do not run here.
ExitHandler::ExitHandler(const std::string& /*command*/) : slot_(0) {
  throw Error("containers do not run on Windows", "run this cell on Linux");
}

ExitHandler::~ExitHandler() {}  // NOLINT(modernize-use-equals-default): under POSIX it has work to do

Variables current_variables() {
  const auto variables = windows::all_variables();
  return {variables.begin(), variables.end()};
}

// Batch files are left out on purpose: cmd would read their arguments as commands.
std::optional<fs::path> find_program(const std::string& name, const std::optional<std::string>& search_path) {
  const Strings folders =
      fs::path(name).has_parent_path() ? Strings{"."} : split(search_path.value_or(get_env("PATH").value_or("")), ';');
  const std::string file = matches_any({"*.exe", "*.com"}, to_lower(name)) ? name : name + ".exe";
  for (const std::string& folder : folders) {
    const fs::path path = fs::path(replace_all(folder, "\"", "")) / file;
    // Not fs::status, which fails on the aliases of programs from the Microsoft Store.
    const DWORD attributes = folder.empty() ? INVALID_FILE_ATTRIBUTES : ::GetFileAttributesW(path.c_str());
    if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0)
      return fs::absolute(path);
  }
  return std::nullopt;
}

ProcessResult run_child(const Process& process) {
  return RunningChild(process).wait();
}

int run_interactive(const Process& process) {
  // Ctrl-C is meant for the child. It would inherit a null handler, which ignores the key.
  const PHANDLER_ROUTINE ignore = [](DWORD) WINAPI -> BOOL { return TRUE; };
  const OwnedHandle child(spawn_child(process, nullptr, nullptr));
  ::SetConsoleCtrlHandler(ignore, TRUE);
  const int code = reap_child(child.get());
  ::SetConsoleCtrlHandler(ignore, FALSE);
  return code;
}

}  // namespace wheelyard
