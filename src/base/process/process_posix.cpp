// The part of process.hpp that is specific to POSIX.

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif
#ifdef __APPLE__
#include <libproc.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <utility>

#include "base/data/reaper.sh.hpp"
#include "base/error.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/system.hpp"
#include "base/process/child.hpp"
#include "base/process/process.hpp"

extern char** environ;

// glibc has this from 2.29 on, and the release wheel also runs on 2.28.
#ifdef __GLIBC__
extern "C" [[gnu::weak]] int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t*, const char*) noexcept;
#endif

namespace wheelyard {
namespace {

// How long a child has to end after SIGTERM. A cancelled job on GitHub has 7.5 s in all, and containers must be removed
// and the record written in the rest.
constexpr std::chrono::seconds grace_at_time_limit(5);
constexpr std::chrono::seconds grace_at_interrupt(2);

class OwnedDescriptor {
 public:
  OwnedDescriptor() = default;
  ~OwnedDescriptor() { reset(); }
  OwnedDescriptor(const OwnedDescriptor&) = delete;
  OwnedDescriptor& operator=(const OwnedDescriptor&) = delete;

  void reset(int number = -1) {
    if (number_ >= 0) ::close(number_);
    number_ = number;
  }
  int get() const { return number_; }

 private:
  int number_ = -1;
};

// One standard stream of a child. Input is a socket, which can be written without risking SIGPIPE.
struct ChildStream {
  OwnedDescriptor parent_end;
  OwnedDescriptor child_end;

  void open(bool is_input) {
    std::array<int, 2> ends{};
#ifdef __APPLE__
    // On macOS children inherit only what is named: see POSIX_SPAWN_CLOEXEC_DEFAULT.
    const int status = is_input ? ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) : ::pipe(ends.data());
#else
    const int status =
        is_input ? ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) : ::pipe2(ends.data(), O_CLOEXEC);
#endif
    if (status != 0) throw os_error("cannot make a pipe", errno);
    parent_end.reset(ends[0]);
    child_end.reset(ends[1]);
    ::fcntl(parent_end.get(), F_SETFL, O_NONBLOCK);
#ifdef SO_NOSIGPIPE
    const int yes = 1;
    ::setsockopt(parent_end.get(), SOL_SOCKET, SO_NOSIGPIPE, &yes, sizeof yes);
#endif
  }

  ssize_t send(std::string_view bytes) const {
#ifdef MSG_NOSIGNAL
    return ::send(parent_end.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
#else
    return ::send(parent_end.get(), bytes.data(), bytes.size(), 0);
#endif
  }
};

std::vector<char*> c_strings(Strings& strings) {
  std::vector<char*> pointers = mapped(strings, [](std::string& text) { return text.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

// Without `streams` the child shares our terminal; with them it gets a session of its own.
pid_t spawn_child(const Process& process, const std::array<int, 3>* streams) {
  fs::path program = program_of(process);
  Strings words = process.argv;
  Strings assignments;
  for (const auto& [name, value] : process.variables ? *process.variables : current_variables()) {
    assignments.push_back(name + "=" + value);
  }

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  int flags = POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
  if (streams != nullptr) {
    flags |= POSIX_SPAWN_SETSID;
#ifdef __APPLE__
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#endif
    for (int i = 0; i < 3; ++i) {
      if ((*streams)[i] < 0) ::posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
      if ((*streams)[i] >= 0) ::posix_spawn_file_actions_adddup2(&actions, (*streams)[i], i);
    }
  }
  if (const auto add_chdir = &::posix_spawn_file_actions_addchdir_np; !process.folder.empty() && add_chdir != nullptr) {
    add_chdir(&actions, process.folder.c_str());
  } else if (!process.folder.empty()) {
    words.front() = std::exchange(program, "/bin/sh").string();
    words.insert(words.begin(), {"sh", "-c", R"(cd -P "$0" && exec "$@")", fs::absolute(process.folder).string()});
  }
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGPIPE}) sigaddset(&signals, number);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, static_cast<short>(flags));

  pid_t pid = 0;
  const int failure = ::posix_spawn(&pid, program.c_str(), &actions, &attributes, c_strings(words).data(),
                                    c_strings(assignments).data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  if (failure != 0) {
    throw os_error("cannot run " + program.string() + (process.folder.empty() ? "" : " in " + process.folder.string()),
                   failure);
  }
  return pid;
}

int reap_child(pid_t pid) {
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return 255;
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> pids;
#ifdef __APPLE__
  pids.resize(::proc_listallpids(nullptr, 0) + 64);
  pids.resize(std::max(0, ::proc_listallpids(pids.data(), static_cast<int>(pids.size() * sizeof(pid_t)))));
#else
  std::error_code ignored;
  for (fs::directory_iterator entry("/proc", ignored), end; entry != end; entry.increment(ignored)) {
    pids.push_back(static_cast<pid_t>(parse_unsigned(entry->path().filename().native()).value_or(0)));
  }
#endif
  return pids;
}

// Tools such as ninja give their children process groups of their own, but those stay in the session.
void signal_session(pid_t leader, int number) {
  ::kill(-leader, number);
  for (const pid_t pid : all_processes()) {
    if (pid > 0 && ::getsid(pid) == leader && ::getpgid(pid) != leader) ::kill(pid, number);
  }
}

// A shell that outlives this program, and then runs the exit handlers: see base/data/reaper.sh.
class Reaper {
 public:
  static Reaper& instance() {
    static Reaper reaper;
    return reaper;
  }

  size_t add(const std::string& command) {
    const std::lock_guard lock(mutex_);
    const size_t slot = std::find(slot_in_use_.begin(), slot_in_use_.end(), false) - slot_in_use_.begin();
    slot_in_use_.resize(std::max(slot_in_use_.size(), slot + 1));
    slot_in_use_[slot] = true;
    send(fmt::format("handlers={} handler_{}={}\n", slot_in_use_.size(), slot, shell_quote(command)));
    return slot;
  }

  void remove(size_t slot) {
    const std::lock_guard lock(mutex_);
    slot_in_use_[slot] = false;
    send(fmt::format("handler_{}=\n", slot));
  }

 private:
  Reaper() {
    script_.open(true);
    ::fcntl(script_.parent_end.get(), F_SETFL, 0);
    const std::array streams{script_.child_end.get(), -1, -1};
    // After a job, GitHub's runner kills each process that has this variable.
    Variables variables = current_variables();
    variables.erase("RUNNER_TRACKING_ID");
    if (find_program("/bin/sh")) spawn_child({.argv = {"/bin/sh"}, .variables = variables, .folder = "/"}, &streams);
    script_.child_end.reset();
    send(base::data::reaper_sh);
  }

  // If the shell is gone, work goes on without exit handlers.
  void send(std::string_view text) const { script_.send(text); }

  std::mutex mutex_;
  ChildStream script_;
  std::vector<bool> slot_in_use_;
};

// A running child. It is reaped last, so that its ID cannot be reused while we still signal it.
class RunningChild {
 public:
  explicit RunningChild(const Process& process) : process_(process), input_left_(process.input) {
    if (!input_left_.empty()) in_.open(true);
    err_.open(false);
    const bool merged = process.merge_outputs || (process.log != nullptr && !process.capture);
    if (!merged) out_.open(false);
    const std::array streams{in_.child_end.get(), (merged ? err_ : out_).child_end.get(), err_.child_end.get()};
    Reaper::instance();  // started first, so that the child's exit handler can be set without delay
    pid_ = spawn_child(process, &streams);
    if (!process.is_cleanup) exit_handler_.emplace(fmt::format("kill_session {}", pid_));
    for (ChildStream* stream : {&in_, &out_, &err_}) stream->child_end.reset();
#ifdef SYS_pidfd_open
    exit_watch_.reset(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)));
#endif
  }
  ~RunningChild() {
    if (pid_ > 0) end();
  }
  RunningChild(const RunningChild&) = delete;
  RunningChild& operator=(const RunningChild&) = delete;

  ProcessResult wait() {
    using Clock = std::chrono::steady_clock;
    const auto start = Clock::now();
    std::optional<Clock::time_point> asked_to_stop;
    while (!has_exited()) {
      const auto now = Clock::now();
      const int interrupts = process_.is_cleanup ? 0 : interrupt_count();
      if (asked_to_stop) {
        if (interrupts > 1 || now > *asked_to_stop + (interrupts > 0 ? grace_at_interrupt : grace_at_time_limit)) break;
      } else if (interrupts > 0 || (process_.time_limit.count() > 0 && now > start + process_.time_limit)) {
        result_.timed_out = interrupts == 0;
        asked_to_stop = now;
        signal_session(pid_, SIGTERM);
      }
      exchange_data();
    }
    result_.exit_code = end();
    // A daemon that escaped may hold the pipes open, so only what they can already contain is read.
    for (int piece = 0; piece < 16; ++piece) {
      const bool more_output = read_from(out_);
      if (!read_from(err_) && !more_output) break;
    }
    if (process_.log != nullptr) process_.log->flush();
    return std::move(result_);
  }

 private:
  bool has_exited() const {
    siginfo_t info{};
    return ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }

  int end() {
    signal_session(pid_, SIGKILL);
    exit_handler_.reset();
    return reap_child(std::exchange(pid_, 0));
  }

  void exchange_data() {
    std::array<pollfd, 4> watched{{{in_.parent_end.get(), POLLOUT, 0},
                                   {out_.parent_end.get(), POLLIN, 0},
                                   {err_.parent_end.get(), POLLIN, 0},
                                   {exit_watch_.get(), POLLIN, 0}}};
    // Without a pidfd the exit must be polled for. Once the outputs are closed it is near, so poll more often.
    const bool exit_is_near = exit_watch_.get() < 0 && err_.parent_end.get() < 0;
    if (::poll(watched.data(), watched.size(), exit_is_near ? 2 : 50) <= 0) return;
    if (watched[0].revents != 0) write_input();
    if (watched[1].revents != 0) read_from(out_);
    if (watched[2].revents != 0) read_from(err_);
  }

  void write_input() {
    const ssize_t count = in_.send(input_left_);
    if (count > 0) input_left_.remove_prefix(count);
    if (input_left_.empty() || (count < 0 && errno != EAGAIN && errno != EINTR)) in_.parent_end.reset();
  }

  bool read_from(ChildStream& stream) {
    if (stream.parent_end.get() < 0) return false;
    std::array<char, 64 << 10> buffer;
    const ssize_t count = ::read(stream.parent_end.get(), buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) stream.parent_end.reset();
    if (count <= 0) return false;
    take_output(process_, {buffer.data(), static_cast<size_t>(count)}, &stream == &out_ || process_.merge_outputs,
                result_);
    return true;
  }

  const Process& process_;
  std::string_view input_left_;
  ChildStream in_;
  ChildStream out_;
  ChildStream err_;
  OwnedDescriptor exit_watch_;
  pid_t pid_ = 0;
  std::optional<ExitHandler> exit_handler_;
  ProcessResult result_;
};

}  // namespace

ExitHandler::ExitHandler(const std::string& command) : slot_(Reaper::instance().add(command)) {}

ExitHandler::~ExitHandler() {
  Reaper::instance().remove(slot_);
}

Variables current_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::optional<fs::path> find_program(const std::string& name, const std::optional<std::string>& search_path) {
  const Strings folders = name.find('/') != std::string::npos
                              ? Strings{""}
                              : split(search_path.value_or(get_env("PATH").value_or("/usr/bin:/bin")), ':');
  for (const std::string& folder : folders) {
    const fs::path path = fs::path(folder) / name;
    std::error_code ignored;
    if (::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored)) return fs::absolute(path);
  }
  return std::nullopt;
}

ProcessResult run_child(const Process& process) {
  return RunningChild(process).wait();
}

int run_interactive(const Process& process) {
  // As in system(3): the keys that send signals are meant for the child.
  struct IgnoredSignal {
    int number;
    void (*outer)(int) = std::signal(number, SIG_IGN);
    ~IgnoredSignal() { std::signal(number, outer); }
  };
  const IgnoredSignal interrupt{SIGINT};
  const IgnoredSignal quit{SIGQUIT};
  return reap_child(spawn_child(process, nullptr));
}

}  // namespace wheelyard
