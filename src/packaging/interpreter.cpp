#include "packaging/interpreter.hpp"

#include <fmt/core.h>

#include "base/os/host.hpp"

namespace wheelyard::packaging {
namespace {

// The two numbers of "3.12" or "2.28".
std::pair<int, int> major_and_minor(const std::string& text) {
  const Version version = Version::parse(text);
  return {version.release[0], version.release.size() > 1 ? version.release[1] : 0};
}

Strings macos_platform_tags(int major, int minor, const std::string& arch) {
  Strings tags;
  const auto add = [&](int tag_major, int tag_minor) {
    if (arch == "x86_64" || (arch == "arm64" && tag_major > 10))
      tags.push_back(fmt::format("macosx_{}_{}_{}", tag_major, tag_minor, arch));
    tags.push_back(fmt::format("macosx_{}_{}_universal2", tag_major, tag_minor));
  };
  for (int older = major; older > 10; --older) add(older, 0);
  for (int older = major > 10 ? 16 : minor; older >= 4; --older) add(10, older);
  return tags;
}

}  // namespace

std::string Interpreter::python_version() const {
  return replace_all(replace_all(python, "pypy", ""), "t", "");
}

std::string Interpreter::interpreter() const {
  return (python.starts_with("pypy") ? "pp" : "cp") + replace_all(python_version(), ".", "");
}

std::string Interpreter::abi() const {
  const std::string compact = replace_all(python, ".", "");
  return python.starts_with("pypy") ? compact + "_pp73" : "cp" + compact;
}

std::string Interpreter::system() const {
  return platform == "win32" ? "win" : platform.substr(0, platform.find('_'));
}

std::string Interpreter::arch() const {
  return platform == "win32" ? "x86" : platform.substr(platform.find('_') + 1);
}

bool Interpreter::is_this_platform() const {
  return system() == this_host().system && arch() == this_host().arch;
}

std::string Interpreter::effective_system_version() const {
  if (!system_version.empty()) return system_version;
  if (is_this_platform() && !this_host().system_version.empty()) return this_host().system_version;
  return system() == "manylinux" ? "2.28" : system() == "musllinux" ? "1.2" : "14.0";
}

Strings Interpreter::platform_tags() const {
  if (system() == "win") return {platform};
  const auto [major, minor] = major_and_minor(effective_system_version());
  if (system() == "macosx") return macos_platform_tags(major, minor, arch());
  Strings tags;
  for (int older = minor; older >= (system() == "manylinux" ? 5 : 0); --older) {
    tags.push_back(fmt::format("{}_{}_{}_{}", system(), major, older, arch()));
    if (system() != "manylinux") continue;
    if (older == 17) tags.push_back("manylinux2014_" + arch());
    if (older == 12) tags.push_back("manylinux2010_" + arch());
    if (older == 5) tags.push_back("manylinux1_" + arch());
  }
  tags.push_back("linux_" + arch());
  return tags;
}

std::vector<Tag> Interpreter::tags() const {
  const int minor = major_and_minor(python_version()).second;
  const std::string stable_abi = python.ends_with('t') ? "abi3t" : "abi3";
  const bool has_stable_abi = !python.starts_with("pypy");
  const Strings platforms = platform_tags();
  std::vector<Tag> tags;
  const auto add = [&](const std::string& python_tag, const std::string& abi_tag) {
    for (const std::string& platform_tag : platforms) tags.push_back({python_tag, abi_tag, platform_tag});
  };
  add(interpreter(), abi());
  if (has_stable_abi) add(interpreter(), stable_abi);
  add(interpreter(), "none");
  for (int older = minor - 1; has_stable_abi && older >= 2; --older) add(fmt::format("cp3{}", older), stable_abi);
  Strings generic = {fmt::format("py3{}", minor), "py3"};
  for (int older = minor - 1; older >= 0; --older) generic.push_back(fmt::format("py3{}", older));
  for (const std::string& python_tag : generic) add(python_tag, "none");
  tags.push_back({interpreter(), "none", "any"});
  for (const std::string& python_tag : generic) tags.push_back({python_tag, "none", "any"});
  return tags;
}

}  // namespace wheelyard::packaging
