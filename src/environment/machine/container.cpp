// The container's main process only sleeps. Each command runs in it with `exec`, so what a set-up command installs is
// still there for the next.

#include "environment/machine/container.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <set>

#include "base/io/console.hpp"
#include "base/net/retry.hpp"
#include "base/os/interrupt.hpp"
#include "base/os/os.hpp"
#include "base/os/platform.hpp"
#include "base/os/traces.hpp"
#include "base/text/json.hpp"
#include "environment/machine/image_reference.hpp"
#include "environment/machine/saved_image.hpp"

namespace wheelyard::environment {
namespace {

// As process 1, this shell also reaps orphaned processes.
constexpr const char* idle_script = "trap exit TERM; while :; do sleep 86400 & wait $! || exit; done";

Strings device_paths(const std::string& device) {
  if (!device.starts_with('/') || device.find(':') != std::string::npos) return {device};
  const fs::path pattern = device;
  Strings paths;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(pattern.parent_path(), ignored)) {
    if (glob_match(pattern.filename().string(), entry.path().filename().string()))
      paths.push_back(entry.path().string());
  }
  return paths;
}

void add_mount_flags(Strings& argv, const std::vector<Mount>& mounts) {
  std::set<fs::path> targets;
  for (const Mount& mount : mounts) {
    const std::string& host = mount.host;
    const std::string target = mount.target.empty() ? host : mount.target;
    if (!targets.insert((fs::path(target) / "").lexically_normal()).second) continue;
    if (mount.is_named_as_cache() && !mount.read_only && !fs::exists(host)) make_folders(host);
    // docker would create a missing folder, and it would belong to root.
    if (!fs::exists(mount.host)) throw Error("cannot mount " + host + ", which does not exist", "check `mounts`");
    if ((host + target).find(':') == std::string::npos) {
      argv.push_back(fmt::format("--volume={}:{}{}", host, target, mount.read_only ? ":ro" : ""));
    } else {
      argv.push_back(
          fmt::format("--mount=type=bind,source={},target={}{}", host, target, mount.read_only ? ",readonly" : ""));
    }
  }
}

void add_device_flags(Strings& argv, const ContainerSpec& spec) {
  if (const Strings missing = missing_devices(spec.devices); !missing.empty()) {
    throw Error("this machine has no device " + join(missing, ", "),
                "run the step where it is; with `needs-hardware = true` a test is skipped without it");
  }
  for (const std::string& device : spec.devices) {
    for (const std::string& path : device_paths(device)) {
      argv.push_back("--device=" + path);
      // An accelerator's device usually belongs to a group such as "render", which the user is in only on the host.
      std::vector<fs::path> nodes = {path};
      std::error_code ignored;
      for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) nodes.push_back(entry.path());
      for (const fs::path& node : nodes) {
        const unsigned group = owning_group(node);
        if (group != 0 && !spec.engine.rootless) add_unique(argv, fmt::format("--group-add={}", group));
      }
    }
  }
}

// Owns a container by name: the destructor removes it, even if starting it failed half-way.
class ContainerOwner {
 public:
  ContainerOwner(Engine engine, std::string name)
      : engine_(std::move(engine)), name_(std::move(name)), trace_({container_trace, engine_.name + " " + name_}) {}
  ~ContainerOwner() { remove(); }
  ContainerOwner(const ContainerOwner&) = delete;
  ContainerOwner& operator=(const ContainerOwner&) = delete;

  const std::string& name() const { return name_; }

  // This removal goes by id, because the next run may have reused the name by then.
  void remove_if_killed(const std::string& id) { removal_if_killed_.emplace(command_line(removal(id))); }

  void remove() const noexcept {
    try {
      run_process({.argv = removal(name_), .time_limit = std::chrono::minutes(5), .is_cleanup = true});
    } catch (const std::exception& error) {
      console::warning(error.what());
    }
  }

 private:
  Strings removal(const std::string& container) const {
    return engine_.command({"rm", "--force", "--volumes", container});
  }

  InterruptScope scope_;
  std::optional<ExitHandler> removal_if_killed_;
  Engine engine_;
  std::string name_;
  ScopedTrace trace_;
};

class Container final : public Machine {
 public:
  Container(ContainerSpec spec, const fs::path& scratch, Log* log, const std::string& image_id)
      : spec_(std::move(spec)), owner_(spec_.engine, container_name_for(scratch)) {
    const Strings argv = start_command(image_id);
    if (log != nullptr) log->line("$ " + command_line(argv));
    // Ctrl-C must wait for this command. Otherwise the daemon could create the container after we tried to remove it.
    const Process start{.argv = argv, .time_limit = std::chrono::minutes(30), .is_cleanup = true};
    ProcessResult result = run_process(start);
    // The name is still taken if a power cut left a container behind, or if one is being removed right now.
    for (unsigned retry = 0; retry < 5 && !result.ok() && result.err.find("already in use") != std::string::npos;
         ++retry) {
      owner_.remove();
      back_off(retry);
      result = run_process(start);
    }
    check_interrupt();
    if (!result.ok()) throw start_failure(result.err);
    owner_.remove_if_killed(std::string(trim(result.out)));
    inspect();
    if (spec_.arch == "i686" || spec_.arch == "armv7l") find_linux32();
  }

  ProcessResult run(const Process& process, User user) const override {
    Process exec = process;
    exec.argv = spec_.engine.command({"exec", "--interactive", owner_.name(), "/bin/sh"});
    if (user == User::root) exec.argv.insert(exec.argv.begin() + 2, "--user=0:0");
    exec.variables.reset();
    exec.folder.clear();
    exec.input = launch_script(process, " </dev/null");
    return run_process(exec);
  }

  int run_interactive(const Process& process) const override {
    // Standard input is the user's, so the script goes through a file, which removes itself.
    const std::string file = "/tmp/" + owner_.name();
    run_checked({.argv = spec_.engine.command(
                     {"exec", "--interactive", owner_.name(), "/bin/sh", "-c", "umask 077; cat >" + file}),
                 .input = "rm " + file + "\n" + launch_script(process, "")});
    Strings argv = spec_.engine.command({"exec", "--interactive", owner_.name(), "/bin/sh", file});
    if (console::is_terminal(console::Stream::out) && os::is_terminal(stdin)) argv.insert(argv.begin() + 2, "--tty");
    return wheelyard::run_interactive({.argv = argv});
  }

  Variables base_variables() const override { return image_variables_; }
  std::shared_ptr<const FileSystem> files() const override {
    // Listings made through the shell are cached, so each caller gets new ones.
    return proc_files_ ? proc_files_ : shell_file_system(*this);
  }
  std::string description() const override { return "the image " + spec_.image; }

 private:
  Strings start_command(const std::string& image_id) const {
    Strings argv =
        spec_.engine.command({"run", "--detach", "--name", owner_.name(), "--label=wheelyard", "--pull=never",
                              "--stop-timeout=0", "--security-opt=label=disable", "--entrypoint=/bin/sh"});
    argv.push_back(spec_.engine.shows_caller_as_root()
                       ? "--user=0:0"
                       : fmt::format("--user={}:{}", this_host().user, this_host().group));
    if (spec_.engine.rootless && spec_.engine.is_podman) argv.emplace_back("--userns=keep-id");
    if (needs_emulation(spec_.arch)) argv.push_back("--platform=" + engine_platform(spec_.arch));
    add_mount_flags(argv, spec_.mounts);
    add_device_flags(argv, spec_);
    append(argv, spec_.options);
    argv.insert(argv.end(), {image_id, "-c", idle_script, owner_.name()});
    return argv;
  }

  Error start_failure(const std::string& messages) const {
    const bool lacks_emulator =
        needs_emulation(spec_.arch) && to_lower(messages).find("exec format error") != std::string::npos;
    return Error(
        mask_secrets(fmt::format("cannot start a container from {}: {}", spec_.image, trim(messages))),
        lacks_emulator
            ? fmt::format("{} needs an emulator here: install qemu-user-static, which registers one", spec_.arch)
            : "the image needs /bin/sh and sleep; check `mounts`, `devices` and `container-options` too");
  }

  void inspect() {
    const std::string answer = run_checked({.argv = spec_.engine.command({"container", "inspect", owner_.name()})});
    const int64_t pid = decode_json(answer, spec_.engine.name + "'s description of a container", [&](const Json& all) {
      for (const Json& entry : all.at(0).at("Config").at("Env")) {
        const std::string text = entry;
        image_variables_[text.substr(0, text.find('='))] = text.substr(text.find('=') + 1);
      }
      return all.at(0).at("State").at("Pid").get<int64_t>();
    });
    image_variables_.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    proc_files_ = files_through_proc(pid);
    if (proc_files_ || run({.argv = {"/bin/sh", "-c", ":"}, .variables = image_variables_}, User::caller).ok()) return;
    const ProcessResult logs = run_process({.argv = spec_.engine.command({"logs", owner_.name()})});
    throw start_failure("it stopped at once: " + logs.out + logs.err);
  }

  // On a 64-bit kernel, a 32-bit image reports a 64-bit machine. manylinux's entry point corrects that with linux32,
  // but `exec` does not go through the entry point.
  void find_linux32() {
    const char* script = "case $(uname -m) in x86_64 | aarch64) command -v linux32 ;; esac";
    linux32_ = trim(run({.argv = {"/bin/sh", "-c", script}, .variables = image_variables_}, User::caller).out);
  }

  // Linux exposes a process's root folder to its owner under /proc, which is faster than running commands. If the
  // engine runs on another machine or in a virtual one, `pid` is some other process here, so its command line is
  // checked.
  std::shared_ptr<const FileSystem> files_through_proc(int64_t pid) const {
    const fs::path process = fmt::format("/proc/{}", pid);
    std::error_code error;
    if (fs::directory_iterator(process / "root", error) == fs::directory_iterator()) return nullptr;
    const Strings words = split(read_file(process / "cmdline"), '\0');
    if (!contains(words, idle_script) || !contains(words, owner_.name())) return nullptr;
    return std::make_shared<RootedFileSystem>(process / "root");
  }

  // The variables are set by a script on standard input, because any user can read a command line, and some are secret.
  std::string launch_script(const Process& process, std::string_view redirection) const {
    std::string script;
    for (const auto& [name, value] : image_variables_) {
      if (!process.variables->contains(name) && is_variable_name(name)) script += "unset " + name + "\n";
    }
    Strings argv = process.argv;
    Strings env_command = {"/usr/bin/env"};
    for (const auto& [name, value] : *process.variables) {
      if (is_variable_name(name)) {
        script += fmt::format("export {}={}\n", name, shell_quote(value));
      } else {
        env_command.push_back(name + "=" + value);  // such as an exported bash function, which `export` would refuse
      }
    }
    if (env_command.size() > 1) argv.insert(argv.begin(), env_command.begin(), env_command.end());
    if (!linux32_.empty()) argv.insert(argv.begin(), linux32_);
    return fmt::format("{}cd {} || exit\nexec {}{}\n", script,
                       shell_quote(process.folder.empty() ? "/" : process.folder.string()), command_line(argv),
                       redirection);
  }

  ContainerSpec spec_;
  ContainerOwner owner_;
  Variables image_variables_;
  std::string linux32_;  // its path, if commands must run through it
  std::shared_ptr<const FileSystem> proc_files_;
};

}  // namespace

bool Mount::is_named_as_cache() const {
  return mentions_any(to_lower(fs::path(target).filename().string()), {"cache"});
}

std::unique_ptr<Machine> start_container(const ContainerSpec& spec, const fs::path& scratch, Log* log) {
  return std::make_unique<Container>(spec, scratch, log, pull_image(spec.engine, spec.image, spec.arch, log).id);
}

void remove_left_container(const std::string& trace) {
  const Strings words = split(trace, ' ');
  if (words.size() != 2 || !glob_match("wheelyard-" + std::string(16, '?'), words[1])) return;
  try {
    const ContainerOwner removes_on_destruction(find_engine(words[0]), words[1]);
  } catch (const Error& error) {
    console::warning(fmt::format("cannot remove the container {}: {}", words[1], error.what()));
  }
}

Strings missing_devices(const Strings& devices) {
  return filtered(devices, [](const std::string& device) {
    return device_paths(device.starts_with('/') ? device.substr(0, device.find(':')) : device).empty();
  });
}

}  // namespace wheelyard::environment
