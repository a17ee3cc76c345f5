#include "environment/provision/visual_studio.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/process/process.hpp"
#include "base/text/json.hpp"
#include "packaging/version.hpp"

namespace wheelyard::environment {
namespace {

// Newest first. Every installer since 2017 puts vswhere in the same place.
std::vector<VisualStudio> list_visual_studios() {
  const std::string folders = fmt::format("{}\\Microsoft Visual Studio\\Installer;{}",
                                          get_env("ProgramFiles(x86)").value_or(""), get_env("PATH").value_or(""));
  const auto vswhere = on_windows ? find_program("vswhere", folders) : std::nullopt;
  if (!vswhere) return {};
  const std::string answer =
      run_checked({.argv = {vswhere->string(), "-products", "*", "-prerelease", "-format", "json", "-utf8"}});
  return decode_json(answer, "vswhere's answer", [](const Json& items) {
    std::vector<VisualStudio> found;
    for (const Json& item : items) {
      VisualStudio studio{item.at("installationVersion").get<std::string>(),
                          item.at("installationPath").get<std::string>()};
      if (fs::exists(studio.activation_script())) found.push_back(std::move(studio));
    }
    std::ranges::stable_sort(found, std::greater(),
                             [](const VisualStudio& studio) { return packaging::Version::parse(studio.version); });
    return found;
  });
}

const std::vector<VisualStudio>& visual_studios() {
  static const std::vector<VisualStudio> installed = list_visual_studios();
  return installed;
}

}  // namespace

std::optional<VisualStudio> try_find_visual_studio(const std::string& wanted) {
  static const std::map<std::string, std::string> years = {
      {"2017", "15"}, {"2019", "16"}, {"2022", "17"}, {"2026", "18"}};
  const std::string prefix = value_or(years, wanted, wanted) + ".";
  for (const VisualStudio& studio : visual_studios()) {
    if (wanted == "latest" || (studio.version + ".").starts_with(prefix)) return studio;
  }
  return std::nullopt;
}

VisualStudio find_visual_studio(const std::string& wanted) {
  if (const auto found = try_find_visual_studio(wanted)) return *found;
  std::string message =
      fmt::format("this machine has no Visual Studio{} with the C++ tools", wanted == "latest" ? "" : " " + wanted);
  for (const VisualStudio& studio : visual_studios()) {
    message += fmt::format("\n  found: {} in {}", studio.version, studio.folder.string());
  }
  throw Error(message,
              "install it with the workload \"Desktop development with C++\", or change 'build.visual-studio'");
}

Strings activation_arguments(const std::string& arch, const std::string& toolset) {
  const std::string& host = this_host().arch;
  Strings arguments = {arch == host ? arch : host + "_" + arch};
  if (!toolset.empty()) arguments.push_back("-vcvars_ver=" + toolset);
  return arguments;
}

}  // namespace wheelyard::environment
