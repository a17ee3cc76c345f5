#include "script/activation.hpp"

#include <fmt/core.h>

#include "base/os/traces.hpp"

namespace wheelyard::script {

Script activation_wrapper(const std::string& path, const Strings& arguments) {
  const Strings dump = variables_dump_command();
  const std::string words = join(arguments, " ");
  const std::string suffix = to_lower(fs::path(path).extension().string());
  const std::map<std::string, std::string> paths = {{"wheelyard_activate", fs::path(path).make_preferred().string()},
                                                    {"wheelyard_dump", dump.at(0)}};
  if (suffix == ".bat" || suffix == ".cmd") {
    return {Shell::cmd,
            fmt::format("@echo off\r\ncall \"%wheelyard_activate%\" {} 1>&2\r\n@echo off\r\n"
                        "if %errorlevel% neq 0 exit /b %errorlevel%\r\n\"%wheelyard_dump%\" {}\r\n",
                        words, dump.at(1)),
            paths};
  }
  if (suffix == ".ps1") {
    return {Shell::powershell,
            fmt::format(
                "$wheelyard_dump = $env:wheelyard_dump\n"
                "try {{ . $env:wheelyard_activate {} *>&1 | ForEach-Object {{ [Console]::Error.WriteLine($_) }} }}\n"
                "catch {{ [Console]::Error.WriteLine($_); exit 1 }}\n"
                "if ($LASTEXITCODE) {{ exit $LASTEXITCODE }}\n& $wheelyard_dump '{}'\n",
                words, dump.at(1)),
            paths};
  }
  // The path is not passed as an argument, because some scripts read their caller's arguments.
  return {Shell::bash, fmt::format(". {} {} >&2 && exec {}", shell_quote(fs::path(path).generic_string()), words,
                                   command_line(dump))};
}

Variables parse_activated_variables(const std::string& output) {
  Variables variables;
  for (const std::string& entry : split(output, '\0')) {
    const size_t equals = entry.find('=');
    if (equals != std::string::npos) variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  for (const char* name : {"_", "PWD", "OLDPWD", "SHLVL", "wheelyard_activate", "wheelyard_dump", "wheelyard_script",
                           "wheelyard_pipe", process_mark_variable}) {
    variables.erase(name);
  }
  // Wine tells every process of its own folders, the user's home among them. No script set those.
  std::erase_if(variables, [](const auto& variable) { return glob_match("WINE*DIR*", variable.first); });
  return variables;
}

}  // namespace wheelyard::script
