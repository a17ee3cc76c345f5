#include "environment/machine/shell.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace wheelyard::environment {

std::optional<std::string> Shells::bash() const {
  if (!on_windows) return find_program_in(*machine_.files(), variables_, "bash");
  // The bash.exe that comes with Windows starts WSL, so it is skipped. Git's bash is seldom on PATH, but git.exe is.
  Strings folders = split(value_of(variables_, "PATH"), list_separator);
  std::erase_if(folders, [](const std::string& folder) {
    return matches_any({"*system32", "*system32?", "*windowsapps", "*windowsapps?"}, to_lower(folder));
  });
  if (const auto git = find_program("git", value_of(variables_, "PATH"))) {
    folders.push_back((git->parent_path().parent_path() / "bin").string());
  }
  if (const auto found = find_program("bash", join(folders, ";"))) return found->string();
  throw Error("this step runs in bash, which is not on PATH", "install Git for Windows, or set 'shell' to \"cmd\"");
}

std::string Shells::cmd() const {
  if (!on_windows) throw Error("this script is for cmd, which only Windows has", "give it to Windows cells alone");
  return value_of(variables_, "COMSPEC", "cmd.exe");
}

Strings Shells::powershell() const {
  const auto program = find_program_in(*machine_.files(), variables_, "pwsh");
  if (!program) {
    throw Error(fmt::format("this script is for PowerShell, and {} has no pwsh on PATH", machine_.description()),
                "install PowerShell 7.4 or later");
  }
  return {*program, "-NoLogo", "-NoProfile", "-ExecutionPolicy", "Bypass"};
}

ShellCall Shells::call(const script::Script& script, const std::string& name) const {
  Variables variables(script.data.begin(), script.data.end());
  if (script.shell == script::Shell::cmd) {
    const std::string program = cmd();
    const fs::path path = (folder_ / "script.bat").make_preferred();
    write_file_atomic(path, script.text);
    // The path is passed in a variable, because cmd parses the quotes on its command line unlike other programs.
    variables["wheelyard_script"] = '"' + path.string() + '"';
    variables["wheelyard_pipe"] = (path.parent_path() / "pipe").string();
    return {{program, "/d", "/e:on", "/v:off", "/c", "%wheelyard_script%"}, variables};
  }
  if (script.shell == script::Shell::powershell) {
    Strings argv = powershell();
    write_file_atomic(folder_ / "script.ps1", script.text);
    append(argv, {"-NonInteractive", "-File", (folder_ / "script.ps1").string()});
    variables["POWERSHELL_TELEMETRY_OPTOUT"] = "1";
    variables["POWERSHELL_UPDATECHECK"] = "Off";
    return {argv, variables};
  }
  const std::string program = bash().value_or("/bin/sh");
  if (!on_windows) return {{program, "-c", script.text, name}, variables};
  // Git's bash also splits its command line unlike other programs, so the script goes into a file.
  write_file_atomic(folder_ / "script.sh", replace_all(script.text, "\r\n", "\n"));
  return {{program, (folder_ / "script.sh").generic_string()}, variables};
}

ShellCall Shells::strict(const script::Script& script) const {
  const std::string text = script.shell == script::Shell::cmd          ? script::strict_batch_file(script.text)
                           : script.shell == script::Shell::powershell ? script::strict_powershell(script.text)
                           : bash()                                    ? script::strict_bash(script.text)
                                                                       : script::strict_sh(script.text);
  return call({script.shell, text, script.data}, "script");
}

ShellCall Shells::interactive(script::Shell shell, const std::string& prompt) const {
  if (shell == script::Shell::cmd) return {{cmd(), "/d"}, {{"PROMPT", fmt::format("$C{}$F $P$G", prompt)}}};
  if (shell == script::Shell::powershell) return {powershell()};
  const auto program = bash();
  return {program ? Strings{*program, "--noprofile", "--norc"} : Strings{"/bin/sh"},
          {{"PS1", fmt::format("({}) {}$ ", prompt, program ? "\\W " : "")}}};
}

bool succeeds_on_host(const script::Script& script, const fs::path& folder) {
  Log ignored;
  if (!on_windows && script.shell == script::Shell::bash) {
    return run_process({.argv = {"sh", "-ec", script.text}, .folder = folder, .log = &ignored}).ok();
  }
  const TempDir scripts;
  const Variables variables = current_variables();
  const ShellCall call = Shells(*host_machine(), variables, scripts.path()).strict(script);
  return run_process(
             {.argv = call.argv, .variables = overlay(variables, call.variables), .folder = folder, .log = &ignored})
      .ok();
}

}  // namespace wheelyard::environment
