#include "environment/machine/machine.hpp"

#include <algorithm>

namespace wheelyard::environment {
namespace {

// The variables that a step inherits from the host. Any other, such as CFLAGS or PYTHONPATH, could change a wheel
// without changing its cache key.
bool is_inherited(const std::string& name) {
  static const Strings patterns = split(
      "PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LC_* XDG_* *_proxy *_PROXY SSL_CERT_* *_CA_BUNDLE GIT_SSL_CA* "
      "SSH_AUTH_SOCK NETRC PIP_* UV_* CCACHE_* SCCACHE_* PYENV_* CARGO_HOME RUSTUP_HOME CONDA_PREFIX CONDA_EXE "
      "MAMBA_ROOT_PREFIX RUNNER_TOOL_CACHE RUNNER_TRACKING_ID",
      ' ');
  // Windows and its compilers need these to find their files.
  static const Strings windows_patterns = split(
      "allusersprofile appdata commonprogram* computername comspec homedrive homepath localappdata os pathext "
      "number_of_processors processor_* programdata programfiles* programw6432 psmodulepath public systemdrive "
      "systemroot temp tmp userdomain username userprofile windir",
      ' ');
  if (!on_windows) return matches_any(patterns, name);
  return matches_any(windows_patterns, to_lower(name)) || std::ranges::any_of(patterns, [&](const std::string& one) {
           return glob_match(to_lower(one), to_lower(name));
         });
}

class HostMachine final : public Machine {
 public:
  ProcessResult run(const Process& process, User /*user*/) const override { return run_process(process); }
  int run_interactive(const Process& process) const override { return wheelyard::run_interactive(process); }

  Variables base_variables() const override {
    Variables variables = current_variables();
    std::erase_if(variables, [](const auto& variable) { return !is_inherited(variable.first); });
    return variables;
  }

  std::shared_ptr<const FileSystem> files() const override { return std::make_shared<RootedFileSystem>(); }
  std::string description() const override { return "this machine"; }
  bool is_host() const override { return true; }
};

}  // namespace

std::unique_ptr<Machine> host_machine() {
  return std::make_unique<HostMachine>();
}

std::optional<std::string> find_program_in(const FileSystem& files, const Variables& variables,
                                           const std::string& name) {
  if (on_windows) {
    const auto found = find_program(name, value_of(variables, "PATH"));
    return found ? std::optional(found->string()) : std::nullopt;
  }
  for (const std::string& folder : split(value_of(variables, "PATH"), ':')) {
    const auto real = folder.starts_with('/') ? files.real_path(folder + "/" + name) : std::nullopt;
    if (!real) continue;
    const FileSystem::Node node = files.node(*real);
    if (node.kind == FileSystem::Node::Kind::file && (node.mode & 0111) != 0) return folder + "/" + name;
  }
  return std::nullopt;
}

}  // namespace wheelyard::environment
