#include "environment/provision/compiler.hpp"

#include "base/memo.hpp"
#include "base/os/system.hpp"
#include "environment/provision/visual_studio.hpp"
#include "script/variables.hpp"
#include "script/words.hpp"

namespace wheelyard::environment {
namespace {

// `command` may have arguments, as in "ccache gcc -m32".
std::string compiler_version(const std::string& command, const std::string& search_path) {
  Strings argv = script::split_words(command);
  if (argv.empty() || !find_program(argv[0], search_path)) return "";
  argv.emplace_back("--version");
  const Variables variables = overlay(current_variables(), {{"PATH", search_path}, {"LC_ALL", "C"}});
  const Strings lines = split_lines(run_process({.argv = argv, .variables = variables}).out);
  for (const std::string& line : lines) {
    if (line.starts_with("Cuda compilation tools")) return line;
  }
  return lines.empty() ? "" : lines[0];
}

}  // namespace

std::string host_compiler_identity(const Variables& declared, const std::string& visual_studio) {
  static Memo<std::string> known;
  const auto setting = [&](const std::string& name, const std::string& fallback) {
    return declared.contains(name) ? script::expand_variables(declared.at(name), current_variables()) : fallback;
  };
  const std::string search_path = setting("PATH", get_env("PATH").value_or(""));
  Strings versions;
  for (const std::string& command :
       {setting("CC", on_windows ? "gcc" : "cc"), setting("CXX", "c++"), setting("CUDACXX", "nvcc")}) {
    const std::string& version =
        known.get(command + "\n" + search_path, [&] { return compiler_version(command, search_path); });
    if (!version.empty()) versions.push_back(version);
  }
  // Unless one is chosen, build tools find the newest Visual Studio by themselves.
  if (const auto studio = try_find_visual_studio(visual_studio.empty() ? "latest" : visual_studio)) {
    versions.push_back("Visual Studio " + studio->version);
  }
  return versions.empty() ? "no compiler" : join(versions, "; ");
}

}  // namespace wheelyard::environment
