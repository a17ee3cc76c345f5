#include "environment/provision/compiler.hpp"

#include <mutex>

#include "base/os/system.hpp"
#include "environment/provision/variables.hpp"
#include "environment/provision/visual_studio.hpp"

namespace wheelyard::environment {
namespace {

// `command` may have arguments, as in "ccache gcc -m32".
std::string compiler_version(const std::string& command, const std::string& search_path) {
  Strings argv = split(command, ' ');
  std::erase(argv, "");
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
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::string> known;
  const auto setting = [&](const std::string& name, const std::string& fallback) {
    return declared.contains(name) ? expand_variables(declared.at(name), current_variables()) : fallback;
  };
  const std::string search_path = setting("PATH", get_env("PATH").value_or(""));
  Strings versions;
  const std::lock_guard lock(mutex);
  for (const std::string& command :
       {setting("CC", on_windows ? "gcc" : "cc"), setting("CXX", "c++"), setting("CUDACXX", "nvcc")}) {
    const auto key = std::pair(command, search_path);
    if (!known.contains(key)) known.emplace(key, compiler_version(command, search_path));
    if (!known.at(key).empty()) versions.push_back(known.at(key));
  }
  // Build tools find it by themselves, and take the newest.
  if (const auto studio = try_find_visual_studio(visual_studio.empty() ? "latest" : visual_studio)) {
    versions.push_back("Visual Studio " + studio->version);
  }
  return versions.empty() ? "no compiler" : join(versions, "; ");
}

}  // namespace wheelyard::environment
