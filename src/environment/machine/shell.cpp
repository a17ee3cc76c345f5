#include "environment/machine/shell.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "environment/batch.hpp"
#include "environment/provision/variables.hpp"

namespace wheelyard::environment {
namespace {

// Before 7.4 a program's failure is no error to PowerShell, and a script goes on past it.
constexpr const char* strict_powershell =
    "if ($PSVersionTable.PSVersion -lt [version]'7.4') { throw 'wheelyard needs PowerShell 7.4 or later' }; "
    "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; "
    "$PSStyle.OutputRendering = 'PlainText'; ";

// A shell that cannot see into a pipe must not run one.
std::string strict_plain_sh(const std::string& script) {
  const std::string otherwise =
      replace_all(script, "||", "").find('|') == std::string::npos
          ? ":"
          : "echo 'error: this sh lacks pipefail, so a script with a pipe needs bash' >&2; exit 2";
  return fmt::format("set -e; if (set -o pipefail) 2>/dev/null; then set -o pipefail; else {}; fi; ", otherwise);
}

}  // namespace

std::optional<std::string> Shells::bash() const {
  if (!on_windows) return find_program_in(*machine_.files(), variables_, "bash");
  // The bash.exe that comes with Windows starts Linux. Git's is seldom on PATH, but its git.exe is.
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
  const std::string named = value_of(variables_, "COMSPEC");
  return named.empty() ? "cmd.exe" : named;
}

Strings Shells::powershell() const {
  const auto program = find_program_in(*machine_.files(), variables_, "pwsh");
  if (!program) {
    throw Error(fmt::format("this script is for PowerShell, and {} has no pwsh on PATH", machine_.description()),
                "install PowerShell 7.4 or later");
  }
  return {*program, "-NoLogo", "-NoProfile", "-ExecutionPolicy", "Bypass"};
}

ShellCall Shells::posix_call(const std::string& text, const std::string& name) const {
  const std::string program = bash().value_or("/bin/sh");
  if (!on_windows) return {{program, "-c", text, name}};
  // That bash splits its command line by rules of its own.
  write_file_atomic(folder_ / "script.sh", replace_all(text, "\r\n", "\n"));
  return {{program, (folder_ / "script.sh").generic_string()}};
}

// The path is in a variable, because cmd's rules for the quotes on its command line are not those of other programs.
ShellCall Shells::cmd_call(const std::string& file, Variables variables) const {
  const std::string program = cmd();
  const fs::path path = (folder_ / "script.bat").make_preferred();
  write_file_atomic(path, file);
  variables["wheelyard_script"] = '"' + path.string() + '"';
  variables["wheelyard_pipe"] = (path.parent_path() / "pipe").string();
  return {{program, "/d", "/e:on", "/v:off", "/c", "%wheelyard_script%"}, variables};
}

ShellCall Shells::powershell_call(const std::string& text, Variables variables) const {
  Strings argv = powershell();
  write_file_atomic(folder_ / "script.ps1", text);
  argv.insert(argv.end(), {"-NonInteractive", "-File", (folder_ / "script.ps1").string()});
  variables["POWERSHELL_TELEMETRY_OPTOUT"] = "1";
  variables["POWERSHELL_UPDATECHECK"] = "Off";
  return {argv, variables};
}

// What makes a script strict is on its first line, so that the shell's messages count lines as the user does.
ShellCall Shells::strict(const Script& script) const {
  const Variables data(script.data.begin(), script.data.end());
  if (script.shell == Shell::cmd) return cmd_call(strict_batch_file(script.text), data);
  if (script.shell == Shell::powershell) return powershell_call(strict_powershell + script.text, data);
  const std::string prelude =
      bash() ? "set -eo pipefail; shopt -s inherit_errexit 2>/dev/null || :; " : strict_plain_sh(script.text);
  return posix_call(prelude + script.text, "script");
}

// Vendors' scripts are not written to be run strictly, and some read their caller's arguments.
ShellCall Shells::sourcing(const std::string& path, const Strings& arguments) const {
  const Strings dump = variables_dump_command();
  const std::string suffix = to_lower(fs::path(path).extension().string());
  const Variables data = {{"wheelyard_activate", fs::path(path).make_preferred().string()},
                          {"wheelyard_dump", dump.at(0)}};
  if (suffix == ".bat" || suffix == ".cmd") {
    return cmd_call(fmt::format("@echo off\r\ncall \"%wheelyard_activate%\" {} 1>&2\r\n@echo off\r\n"
                                "if %errorlevel% neq 0 exit /b %errorlevel%\r\n\"%wheelyard_dump%\" {}\r\n",
                                join(arguments, " "), dump.at(1)),
                    data);
  }
  if (suffix == ".ps1") {
    return powershell_call(
        fmt::format(
            "$wheelyard_dump = $env:wheelyard_dump\n"
            "try {{ . $env:wheelyard_activate {} *>&1 | ForEach-Object {{ [Console]::Error.WriteLine($_) }} }}\n"
            "catch {{ [Console]::Error.WriteLine($_); exit 1 }}\n"
            "if ($LASTEXITCODE) {{ exit $LASTEXITCODE }}\n& $wheelyard_dump '{}'\n",
            join(arguments, " "), dump.at(1)),
        data);
  }
  return posix_call(fmt::format(". {} {} >&2 && exec {}", shell_quote(fs::path(path).generic_string()),
                                join(arguments, " "), command_line(dump)),
                    "activate");
}

ShellCall Shells::interactive(Shell shell, const std::string& prompt) const {
  if (shell == Shell::cmd) return {{cmd(), "/d"}, {{"PROMPT", fmt::format("$C{}$F $P$G", prompt)}}};
  if (shell == Shell::powershell) return {powershell()};
  const auto program = bash();
  return {program ? Strings{*program, "--noprofile", "--norc"} : Strings{"/bin/sh"},
          {{"PS1", fmt::format("({}) {}$ ", prompt, program ? "\\W " : "")}}};
}

Variables parse_variables(const std::string& dump) {
  Variables variables;
  for (const std::string& entry : split(dump, '\0')) {
    const size_t equals = entry.find('=');
    if (equals != std::string::npos) variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  for (const char* name :
       {"_", "PWD", "OLDPWD", "SHLVL", "wheelyard_activate", "wheelyard_dump", "wheelyard_script", "wheelyard_pipe"}) {
    variables.erase(name);
  }
  return variables;
}

bool succeeds_on_host(const Script& script, const fs::path& folder) {
  if (!on_windows && script.shell == Shell::bash) {
    return run_process({.argv = {"sh", "-ec", script.text}, .folder = folder}).ok();
  }
  const TempDir scripts;
  const Variables variables = current_variables();
  const ShellCall call = Shells(*host_machine(), variables, scripts.path()).strict(script);
  return run_process({.argv = call.argv, .variables = overlay(variables, call.variables), .folder = folder}).ok();
}

}  // namespace wheelyard::environment
